"""The check on a number in an answer."""

import re
from decimal import Decimal

from hillgate.evals.grading.declaration import declare
from hillgate.evals.grading.findings import Exchange, Finding, quoted
from hillgate.results.model import Assertion
from hillgate.system.documents import fields
from hillgate.system.errors import CheckError
from hillgate.system.typography import plain

# Models and word processors often write this for a minus sign.
_EN_DASH = "\u2013"
_URL = re.compile(r"https?://[\w./:%?&=#~+-]+", re.ASCII)
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
# Digits, with all that is written to change their meaning. No piece of it is a number by itself.
_FIGURE = rf"""(?x)
    # Before: a footnote's bracket, a power or root, a month, a sign, or the letters of a name.
    (?: (?P<note> \[\^? ) (?=[\d, ]{{1,20}}\]) (?:\d+,[ ])* | [\^√] [{{(-]*
        | \b {_MONTH} \.? [ ] (?: \d\d? (?:st|nd|rd|th)? ,? [ ] )?
        # The hyphen of A-7 is no sign.
        | (?<![A-Za-z\d%)-]) - [$€£¥₹]? | (?P<name> [A-Za-z] ) )?
    (?: (?<![.A-Za-z]) \. )? \d+
    # Between: what joins digits into a date, time, range, fraction, power or longer number.
    (?:
        (?: [.,:'_xh⁄年月] | [eE] [-+]? | [ ] (?=\d{{3}}\b) | \}}\{{ | \{{,\}} | \^ [{{(-]*
            | %? [ ]? (?: [-/×÷] | \*\*? ) [ ]? [$€£¥₹]? )
        \d+
    )* (?(note) \] )
    # After: a power, a fraction, a month or a scale.
    (?: [ ]? [⁰¹²³⁴-⁹⁻¼-¾⅐-⅞千万萬亿億]+ | (?: [kKMB] | bn ) \b
        | (?:st|nd|rd|th)? (?:[ ]of)? [ ] {_MONTH}
        | [ ] (?i: hundred | thousand | [mb]illion | trillion | lakh | crore | dozen ) )?
    """
_PLAIN = r"-?((\d{1,3}(,\d{2,3})*,\d{3}|\d+)(\.\d+)?|\.\d+)([eE][-+]?\d{1,3})?"
_SIGNED_CURRENCY = re.compile(r"^-[$€£¥₹]")


@declare(
    "The answer's last number is `value`, give or take `tolerance`.",
    value=fields.number("The right number."),
    options={"tolerance": fields.number("How far off it may be, 0 or more.", minimum=0)},
    reads_text=True,
)
def number(assertion: Assertion, exchange: Exchange) -> Finding:
    # In decimals, so that 12.51 is within 0.01 of 12.5.
    wanted = Decimal(str(assertion.value))
    tolerance = Decimal(str(assertion.options.get("tolerance", 0)))
    expected = f"{wanted} ± {tolerance}" if tolerance else str(wanted)
    text = _URL.sub(" ", plain(exchange.reply.output)).replace(_EN_DASH, "-")
    # The digits of A1000 or v2.5 belong to a name.
    figures = [found[0] for found in re.finditer(_FIGURE, text) if not found["name"]]
    if not figures:
        return Finding(False, f"has no number, where {expected} was expected", expected)
    said = _SIGNED_CURRENCY.sub("-", figures[-1])
    if not re.fullmatch(_PLAIN, said):
        shown = f" {quoted(said)}" if exchange.may_quote_from(exchange.reply.output) else ""
        raise CheckError(
            f"its last number{shown} is unclear: it may be a fraction, range, date or footnote, or "
            "in another notation; have the agent end with a plain number, or use regex"
        )
    if wanted - tolerance <= Decimal(said.replace(",", "")) <= wanted + tolerance:
        return Finding(True, f"its last number is {expected}", expected)
    if not exchange.may_quote_from(exchange.reply.output):
        return Finding(False, f"its last number is not {expected}", expected)
    return Finding(False, f"its last number is {said}, not {expected}", expected, said)
