"""Assertions on an answer's text."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from hillgate.evals.grading.declaration import Faults, Written, declare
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
Choices = tuple[str, ...]
# The first of the choices that is there, and a remark if only typography differs.
Looked = tuple[str | None, str]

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


def _choices(value: Any) -> Choices:
    return (value,) if isinstance(value, str) else tuple(value)


def _look_for(
    choices: Choices, texts: list[str], spell: Callable[[str], str], part: Part | None = None
) -> Looked:
    remark, texts = "", [*map(spell, texts)]
    for choice in choices:
        ours = spell(choice)
        parts = [part(text, len(ours)) for text in texts] if part else texts
        for text in parts:
            if ours in text:
                return choice, ""
        for text in parts:
            for spelt in () if text.isascii() and ours.isascii() else look_alikes(ours, text):
                remark = _twin(ours, spelt)
                if stands_for(ours, spelt):
                    return choice, remark
    return None, remark


def _whole(text: str) -> str:
    """Folded and wrapped in newlines, so that a substring search matches only an equal text."""
    return "\n" + " ".join(fold(text).split()) + "\n"


def _either(choices: Choices) -> str:
    return " or ".join(map(quoted, choices))


def _expected(choices: Choices) -> str:
    return choices[0] if len(choices) == 1 else _either(choices)


@lru_cache(maxsize=1024)
def _wanted(choices: Choices, looked: Looked, does: str, does_not: str) -> Finding:
    """`does` and `does_not` have a place for the value."""
    found, remark = looked
    reason = does_not.format(_either(choices)) if found is None else does.format(quoted(found))
    return Finding(found is not None, reason + remark, _expected(choices))


@lru_cache(maxsize=1024)
def _banned(choices: Choices, found: str | None, remark: str) -> Finding:
    expected = f"no {_expected(choices)}"
    if found is None:
        return Finding(True, f"does not contain {_either(choices)}{remark}", expected)
    reason = f"contains {quoted(found)}, which it must not{remark}"
    return Finding(False, reason, expected, detail=found)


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
    choices = _choices(exchange.reference if assertion.value is None else assertion.value)
    looked = _look_for(choices, [exchange.reply.output], _whole)
    return _wanted(choices, looked, "equals {}", "does not equal {}")


@declare(
    "The answer has the text. Case matters.",
    value=_ANY_TEXT,
    subject="wanted_text",
    looks_for="presence",
    reads_text=True,
)
def contains(assertion: Assertion, exchange: Exchange) -> Finding:
    choices = _choices(assertion.value)
    looked = _look_for(choices, exchange.searched(is_wanted=True), composed)
    return _wanted(choices, looked, "contains {}", "does not contain {}")


@declare(
    "The answer has the text, in any case.",
    value=_ANY_TEXT,
    subject="wanted_text",
    looks_for="presence",
    reads_text=True,
)
def icontains(assertion: Assertion, exchange: Exchange) -> Finding:
    choices = _choices(assertion.value)
    looked = _look_for(choices, exchange.searched(is_wanted=True), fold)
    lacks = "does not contain {}, in upper or lower case"
    return _wanted(choices, looked, "contains {}", lacks)


@declare(
    "The answer lacks the text. Case matters.",
    value=fields.one_or_more("The text to look for, or a list of which none may be there.", _TEXT),
    subject="banned_text",
    looks_for="absence",
    reads_text=True,
)
def not_contains(assertion: Assertion, exchange: Exchange) -> Finding:
    choices, answer = _choices(assertion.value), exchange.reply.output
    found, remark = _look_for(choices, exchange.searched(is_wanted=False), composed)
    if found and exchange.texts is None and _look_for((found,), [answer], composed)[0] is None:
        remark += " (in its reasoning)"
    return _banned(choices, found, remark)


@declare(
    "The answer starts with the text, after any white space.",
    value=_ANY_TEXT,
    reads_text=True,
)
def starts_with(assertion: Assertion, exchange: Exchange) -> Finding:
    answer = exchange.reply.output
    choices = _choices(assertion.value)
    looked = _look_for(choices, [answer.lstrip(), answer], composed, lambda t, n: t[:n])
    return _wanted(choices, looked, "starts with {}", "does not start with {}")


@declare(
    "The answer ends with the text, before any white space.",
    value=_ANY_TEXT,
    reads_text=True,
)
def ends_with(assertion: Assertion, exchange: Exchange) -> Finding:
    answer = exchange.reply.output
    choices = _choices(assertion.value)
    looked = _look_for(choices, [answer.rstrip(), answer], composed, lambda t, n: t[-n:])
    return _wanted(choices, looked, "ends with {}", "does not end with {}")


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
        for text in texts:
            if compiled.search(text, timeout=limits.REGEX_SECONDS):
                return True
    except TimeoutError:
        raise CheckError(
            f"/{written}/ ran past the limit of {limits.REGEX_SECONDS:g} s on this answer; "
            "simplify its nested or overlapping repeats"
        ) from None
    return False
