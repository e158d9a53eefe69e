"""Assertions on an answer's text."""

from hillgate.documents import fields
from hillgate.errors import CheckError
from hillgate.grading.declaration import Faults, Written, declare
from hillgate.grading.findings import Exchange, Finding, quoted
from hillgate.model import Assertion
from hillgate.plumbing import limits
from hillgate.plumbing.patterns import compile_pattern
from hillgate.plumbing.words import fold

_TEXT = fields.text("The text to look for.")


def _nothing_to_match(assertion: Written, turn: Written) -> Faults:
    if "value" not in assertion and "expected" not in turn:
        yield "value", "exact_match has nothing to match. Give a value, or expected."


def _bad_pattern(assertion: Written, _: Written) -> Faults:
    try:
        compile_pattern(assertion["value"])
    # Some malformed patterns raise KeyError or RecursionError, not regex.error.
    except Exception as error:
        cure = "Simplify it, or put a backslash before a symbol that is meant literally."
        yield "value", f"the pattern does not compile ({error}). {cure}"


@declare(
    "The answer equals `value`, or else `expected`, apart from case and spacing. A list means any "
    "of its items.",
    value=fields.one_or_more(
        "The right answer as text, or a list of right answers.",
        fields.text("A right answer as text.", shortest=0),
    ),
    needs_value=False,
    faults=_nothing_to_match,
)
def exact_match(assertion: Assertion, exchange: Exchange) -> Finding:
    wanted = exchange.reference if assertion.value is None else assertion.value
    choices = [wanted] if isinstance(wanted, str) else wanted
    answer = fold(exchange.reply.output).split()
    expected = choices[0] if len(choices) == 1 else " or ".join(map(quoted, choices))
    if any(fold(choice).split() == answer for choice in choices):
        return Finding(True, "equal", expected)
    return Finding(False, f"does not equal {' or '.join(map(quoted, choices))}", expected)


@declare("The answer has the text. Case matters.", value=_TEXT, subject="wanted_text")
def contains(assertion: Assertion, exchange: Exchange) -> Finding:
    wanted = assertion.value
    if wanted in exchange.reply.output:
        return Finding(True, "found", wanted)
    return Finding(False, f"does not contain {quoted(wanted)}", wanted)


@declare("The answer has the text, in any case.", value=_TEXT, subject="wanted_text")
def icontains(assertion: Assertion, exchange: Exchange) -> Finding:
    wanted = assertion.value
    if fold(wanted) in fold(exchange.reply.output):
        return Finding(True, "found", wanted)
    return Finding(False, f"does not contain {quoted(wanted)}, in upper or lower case", wanted)


@declare("The answer lacks the text. Case matters.", value=_TEXT, subject="banned_text")
def not_contains(assertion: Assertion, exchange: Exchange) -> Finding:
    banned = assertion.value
    if banned in exchange.reply.output:
        reason = f"contains {quoted(banned)}, which it must not"
        return Finding(False, reason, f"no {banned}", detail=banned)
    return Finding(True, "absent", f"no {banned}")


@declare(
    "The pattern matches somewhere in the answer.",
    value=fields.text("The pattern to search for."),
    faults=_bad_pattern,
)
def regex(assertion: Assertion, exchange: Exchange) -> Finding:
    pattern = assertion.value
    try:
        found = compile_pattern(pattern).search(exchange.reply.output, timeout=limits.REGEX_SECONDS)
    except TimeoutError:
        raise CheckError(
            f"/{pattern}/ ran past the limit of {limits.REGEX_SECONDS:g} s on this answer; "
            "simplify its nested or overlapping repeats"
        ) from None
    if found:
        return Finding(True, "matches", pattern)
    return Finding(False, f"does not match /{pattern}/", pattern)
