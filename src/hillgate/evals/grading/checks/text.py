"""Assertions on an answer's text."""

from collections.abc import Callable
from typing import Any

from hillgate.evals.grading.declaration import Faults, Written, declare, listed
from hillgate.evals.grading.findings import Exchange, Finding, quoted
from hillgate.results.model import Assertion
from hillgate.system import limits
from hillgate.system.documents import fields
from hillgate.system.errors import CheckError
from hillgate.system.patterns import compile_pattern
from hillgate.system.typography import difference, look_alikes, plain, stands_for, with_twins
from hillgate.system.words import composed, fold

# The part of a text in which to look for a value of this length.
Part = Callable[[str, int], str]

_TEXT = fields.text("The text to look for.")
_ANY_TEXT = fields.one_or_more("The text to look for, or a list of which any will do.", _TEXT)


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


def _twin(value: str, spelt: str) -> str:
    return "" if value == spelt else f" ({difference(value, spelt)})"


def _look_for(
    value: Any, texts: list[str], spell: Callable[[str], str], part: Part | None = None
) -> tuple[str | None, str]:
    """The first of the values that is there, and a remark if only typography differs."""
    remark, texts = "", list(map(spell, texts))
    for choice in listed(value):
        ours = spell(choice)
        parts = [part(text, len(ours)) for text in texts] if part else texts
        for text in parts:
            if ours in text:
                return choice, ""
        for text in parts:
            for spelt in look_alikes(ours, text):
                remark = _twin(ours, spelt)
                if stands_for(ours, spelt):
                    return choice, remark
    return None, remark


def _whole(text: str) -> str:
    """Folded and wrapped in newlines, so that a substring search matches only an equal text."""
    return "\n" + " ".join(fold(text).split()) + "\n"


def _either(value: Any) -> str:
    return " or ".join(map(quoted, listed(value)))


def _expected(value: Any) -> str:
    choices = listed(value)
    return str(choices[0]) if len(choices) == 1 else _either(choices)


def _wanted(value: Any, looked: tuple[str | None, str], does: str, does_not: str) -> Finding:
    """`does` and `does_not` have a place for the value."""
    found, remark = looked
    reason = does_not.format(_either(value)) if found is None else does.format(quoted(found))
    return Finding(found is not None, reason + remark, _expected(value))


@declare(
    "The answer equals `value`, or else `expected`, apart from case and spacing.",
    value=fields.one_or_more(
        "The right answer as text, or a list of right answers.",
        fields.text("A right answer as text.", shortest=0),
    ),
    needs_value=False,
    faults=_nothing_to_match,
    reads_text=True,
)
def exact_match(assertion: Assertion, exchange: Exchange) -> Finding:
    value = exchange.reference if assertion.value is None else assertion.value
    looked = _look_for(value, [exchange.reply.output], _whole)
    return _wanted(value, looked, "equals {}", "does not equal {}")


@declare(
    "The answer has the text. Case matters.",
    value=_ANY_TEXT,
    subject="wanted_text",
    looks_for="presence",
    reads_text=True,
)
def contains(assertion: Assertion, exchange: Exchange) -> Finding:
    looked = _look_for(assertion.value, exchange.searched(is_wanted=True), composed)
    return _wanted(assertion.value, looked, "contains {}", "does not contain {}")


@declare(
    "The answer has the text, in any case.",
    value=_ANY_TEXT,
    subject="wanted_text",
    looks_for="presence",
    reads_text=True,
)
def icontains(assertion: Assertion, exchange: Exchange) -> Finding:
    looked = _look_for(assertion.value, exchange.searched(is_wanted=True), fold)
    lacks = "does not contain {}, in upper or lower case"
    return _wanted(assertion.value, looked, "contains {}", lacks)


@declare(
    "The answer lacks the text. Case matters.",
    value=fields.one_or_more("The text to look for, or a list of which none may be there.", _TEXT),
    subject="banned_text",
    looks_for="absence",
    reads_text=True,
)
def not_contains(assertion: Assertion, exchange: Exchange) -> Finding:
    banned, expected = assertion.value, f"no {_expected(assertion.value)}"
    found, remark = _look_for(banned, exchange.searched(is_wanted=False), composed)
    if found is None:
        return Finding(True, f"does not contain {_either(banned)}{remark}", expected)
    if exchange.texts is None and _look_for(found, [exchange.reply.output], composed)[0] is None:
        remark += " (in its reasoning)"
    reason = f"contains {quoted(found)}, which it must not{remark}"
    return Finding(False, reason, expected, detail=found)


@declare(
    "The answer starts with the text, after any white space.",
    value=_ANY_TEXT,
    reads_text=True,
)
def starts_with(assertion: Assertion, exchange: Exchange) -> Finding:
    answer = exchange.reply.output
    looked = _look_for(assertion.value, [answer.lstrip(), answer], composed, lambda t, n: t[:n])
    return _wanted(assertion.value, looked, "starts with {}", "does not start with {}")


@declare(
    "The answer ends with the text, before any white space.",
    value=_ANY_TEXT,
    reads_text=True,
)
def ends_with(assertion: Assertion, exchange: Exchange) -> Finding:
    answer = exchange.reply.output
    looked = _look_for(assertion.value, [answer.rstrip(), answer], composed, lambda t, n: t[-n:])
    return _wanted(assertion.value, looked, "ends with {}", "does not end with {}")


@declare(
    "The pattern matches somewhere in the answer.",
    value=fields.text("The pattern to search for."),
    faults=_bad_pattern,
    looks_for="presence",
    reads_text=True,
)
def regex(assertion: Assertion, exchange: Exchange) -> Finding:
    pattern = assertion.value
    texts = list(map(composed, exchange.searched(is_wanted=True)))
    # A widened pattern is slow to compile, and differs only on a text that has a twin.
    has_twins = plain(whole := "".join(texts)) != whole
    sought = with_twins(composed(pattern)) if has_twins else composed(pattern)
    if not _matches(sought, texts, pattern):
        return Finding(False, f"does not match /{pattern}/", pattern)
    is_by_twin = has_twins and not _matches(composed(pattern), texts, pattern)
    remark = " (with a typographic apostrophe, quote, hyphen or space)" if is_by_twin else ""
    return Finding(True, f"matches /{pattern}/{remark}", pattern)


def _matches(pattern: str, texts: list[str], written: str) -> bool:
    compiled = compile_pattern(pattern)
    try:
        return any(compiled.search(text, timeout=limits.REGEX_SECONDS) for text in texts)
    except TimeoutError:
        raise CheckError(
            f"/{written}/ ran past the limit of {limits.REGEX_SECONDS:g} s on this answer; "
            "simplify its nested or overlapping repeats"
        ) from None
