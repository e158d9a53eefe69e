"""Assertions on an answer's text and speed."""

from hillgate.errors import CheckError
from hillgate.grading.findings import Exchange, Finding, quoted, scored, shown
from hillgate.grading.words import fold, token_overlap
from hillgate.model import Assertion
from hillgate.plumbing import limits
from hillgate.plumbing.patterns import is_found


def exact_match(assertion: Assertion, exchange: Exchange) -> Finding:
    wanted = exchange.reference if assertion.value is None else assertion.value
    choices = [wanted] if isinstance(wanted, str) else wanted
    answer = fold(exchange.reply.output).split()
    expected = choices[0] if len(choices) == 1 else " or ".join(map(quoted, choices))
    if any(fold(choice).split() == answer for choice in choices):
        return Finding(True, "equal", expected)
    return Finding(False, f"does not equal {' or '.join(map(quoted, choices))}", expected)


def contains(assertion: Assertion, exchange: Exchange) -> Finding:
    wanted = assertion.value
    if wanted in exchange.reply.output:
        return Finding(True, "found", wanted)
    return Finding(False, f"does not contain {quoted(wanted)}", wanted)


def icontains(assertion: Assertion, exchange: Exchange) -> Finding:
    wanted = assertion.value
    if fold(wanted) in fold(exchange.reply.output):
        return Finding(True, "found", wanted)
    return Finding(False, f"does not contain {quoted(wanted)}, in upper or lower case", wanted)


def not_contains(assertion: Assertion, exchange: Exchange) -> Finding:
    banned = assertion.value
    if banned in exchange.reply.output:
        return Finding(False, f"contains {quoted(banned)}, which it must not", f"no {banned}")
    return Finding(True, "absent", f"no {banned}")


def matches_regex(assertion: Assertion, exchange: Exchange) -> Finding:
    pattern = assertion.value
    try:
        found = is_found(pattern, exchange.reply.output)
    except TimeoutError:
        raise CheckError(
            f"/{pattern}/ ran past the limit of {limits.REGEX_SECONDS:g} s on this answer; "
            "simplify its nested or overlapping repeats"
        ) from None
    if found:
        return Finding(True, "matches", pattern)
    return Finding(False, f"does not match /{pattern}/", pattern)


def min_token_overlap(assertion: Assertion, exchange: Exchange) -> Finding:
    overlap = token_overlap(exchange.reply.output, exchange.reference)
    finding = scored("word overlap", overlap, assertion.value)
    finding.reason += " (a lexical proxy that needs a person's look)"
    return finding


def max_latency_seconds(assertion: Assertion, exchange: Exchange) -> Finding:
    seconds, limit = exchange.reply.latency_seconds, assertion.value
    if seconds is None:
        raise CheckError("no latency was measured for this answer; run the agent to check it")
    expected, actual = f"at most {limit:g} s", f"{shown(seconds, limit)} s"
    if seconds <= limit:
        return Finding(True, "in time", expected, actual)
    return Finding(False, f"took {actual}, over the limit of {limit:g} s", expected, actual)
