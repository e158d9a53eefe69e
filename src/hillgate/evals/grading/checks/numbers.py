"""The check on a number in an answer."""

import re
from decimal import Decimal

from hillgate.evals.grading.declaration import declare
from hillgate.evals.grading.findings import Exchange, Finding
from hillgate.results.model import Assertion
from hillgate.system.documents import fields
from hillgate.system.typography import plain

# Models and word processors often write this for a minus sign.
_EN_DASH = "\u2013"
_NUMBER = re.compile(
    r"""
    # The hyphen of 10-20 or A-7 is no sign, and the digits of A1000 or 1.2.3 start no number.
    (?: (?<![A-Za-z\d%)-]) (?P<minus>-) [$€£¥₹]? | (?<![A-Za-z\d]) (?<!\d\.) )
    (?P<digits>
        (?: (?: \d{1,3} (?:,\d{3})+ (?!\d) | \d+ ) (?:\.\d+)? | (?<!\.) \.\d+ )
        (?: [eE] [-+]? \d{1,3} (?!\w) )?
    )
    """,
    re.VERBOSE,
)


@declare(
    "The answer's last number is `value`, give or take `tolerance`.",
    value=fields.number("The right number."),
    options={"tolerance": fields.number("How far off it may be, 0 or more.", minimum=0)},
)
def number(assertion: Assertion, exchange: Exchange) -> Finding:
    # In decimals, so that 12.51 is within 0.01 of 12.5.
    wanted = Decimal(str(assertion.value))
    tolerance = Decimal(str(assertion.options.get("tolerance", 0)))
    expected = f"{wanted} ± {tolerance}" if tolerance else str(wanted)
    numbers = _NUMBER.findall(plain(exchange.reply.output).replace(_EN_DASH, "-"))
    if not numbers:
        return Finding(False, f"has no number, where {expected} was expected", expected)
    said = "".join(numbers[-1])
    if wanted - tolerance <= Decimal(said.replace(",", "")) <= wanted + tolerance:
        return Finding(True, f"its last number is {expected}", expected)
    if not exchange.may_quote_from(exchange.reply.output):
        return Finding(False, f"its last number is not {expected}", expected)
    return Finding(False, f"its last number is {said}, not {expected}", expected, said)
