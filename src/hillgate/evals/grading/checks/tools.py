"""Assertions on the tools that an agent called."""

import math
from fnmatch import fnmatchcase
from typing import Any

from hillgate.evals.grading.declaration import Faults, Written, declare, listed
from hillgate.evals.grading.findings import Exchange, Finding, quoted
from hillgate.results.model import Assertion, ToolCall
from hillgate.system.documents import fields
from hillgate.system.errors import CheckError
from hillgate.system.json_values import same
from hillgate.system.text import plural

TOOL_NAME = fields.name("The tool's name.")
REMEDY = "Check the tool's description, and the instruction that says when to call it."
ARGUMENTS = fields.typed("object", "The call's arguments, as an object.")
_CALLS = fields.count("A whole number of calls, 0 or more.")
_TIMES = fields.record(
    "A number of calls, or an object with min and max.",
    {"min": _CALLS, "max": _CALLS},
    short=_CALLS,
)
_AT_LEAST_ONCE = {"min": 1}


def _impossible_times(assertion: Written, _: Written) -> Faults:
    fewest, most = _bounds(assertion.get("times", 1))
    if fewest > most:
        yield "times", "min is above max, so nothing could pass. Swap them."
    elif (fewest, most) == (0, math.inf):
        yield "times", "any number of calls would pass. Give a max, or a min above 0."


def _bounds(times: Any) -> tuple[float, float]:
    if isinstance(times, dict):
        return times.get("min", 0), times.get("max", math.inf)
    return times, times


def is_named(call: ToolCall, names: str | list[str]) -> bool:
    """A name with * or ? is a pattern, which ignores case as promptfoo's does."""
    patterns = (name.lower() for name in listed(names) if "*" in name or "?" in name)
    return call.name in listed(names) or any(fnmatchcase(call.name.lower(), p) for p in patterns)


def _matching(assertion: Assertion, calls: list[ToolCall]) -> list[ToolCall]:
    arguments = assertion.options.get("arguments", {})
    named = (call for call in calls if is_named(call, assertion.value))
    return [c for c in named if not arguments or same(arguments, c.args, extra_keys=True)]


def _asked_for(assertion: Assertion) -> str:
    arguments = assertion.options.get("arguments")
    return " or ".join(listed(assertion.value)) + (
        f" with {quoted(arguments)}" if arguments else ""
    )


def _how_often(fewest: float, most: float) -> str:
    if fewest == most:
        return plural(int(most), "time")
    if fewest and most < math.inf:
        return f"{fewest:g} to {most:g} times"
    return (
        f"at least {plural(int(fewest), 'time')}"
        if fewest
        else f"at most {plural(int(most), 'time')}"
    )


@declare(
    "The tool was called: with `arguments` as a subset, and `times` times, if those are given.",
    value=fields.one_or_more("The tool's name, or a list of which any will do.", TOOL_NAME),
    options={"arguments": ARGUMENTS, "times": _TIMES},
    faults=_impossible_times,
    remedy=REMEDY,
    subject="wanted_tool",
    looks_for="presence",
)
def tool_called(assertion: Assertion, exchange: Exchange) -> Finding:
    fewest, most = _bounds(assertion.options.get("times", _AT_LEAST_ONCE))
    calls = calls_made(exchange, is_floor=most == math.inf)
    count, asked = len(_matching(assertion, calls)), _asked_for(assertion)
    passed, often = fewest <= count <= most, _how_often(fewest, most)
    others = [call_text(c.name, c.args) for c in calls if is_named(c, assertion.value)]
    if passed or count:
        reason = f"called {asked} {plural(count, 'time')}" + ("" if passed else f", not {often}")
    else:
        reason = f"never called {asked}; called {', '.join(others) or names_of(calls)}"
    expected = f"{asked}, {often}" if "times" in assertion.options else asked
    return Finding(passed, reason, expected, names_of(calls))


@declare(
    "The tool was not called, or not with `arguments` as a subset.",
    value=fields.one_or_more("The tool's name, or a list of which none may be called.", TOOL_NAME),
    options={"arguments": ARGUMENTS},
    remedy=REMEDY,
    subject="banned_tool",
    looks_for="absence",
)
def tool_not_called(assertion: Assertion, exchange: Exchange) -> Finding:
    calls, asked = calls_made(exchange), _asked_for(assertion)
    reason = f"never called {asked}"
    if banned := _matching(assertion, calls):
        shown = call_text(banned[0].name, banned[0].args)
        reason = f"called {shown if assertion.options else banned[0].name}, which it must not"
    return Finding(not banned, reason, f"no {asked}", names_of(calls))


def calls_made(exchange: Exchange, *, is_floor: bool = False) -> list[ToolCall]:
    """The calls in scope. `is_floor` means that more calls could never fail the check.

    A missing `tool_calls` may mean "none" or "unknown". It is read as none only where that
    cannot lead to a pass: for such a check, or in a turn that it fails anyway.
    """
    replies = exchange.replies[exchange.in_scope]
    is_safe = (is_floor and not exchange.is_inverted) or (
        all(reply.calls_omitted for reply in replies)
        and any(_needs_a_call(assertion, exchange) for assertion in exchange.turn.assertions)
    )
    if any(r.tool_calls is None and not (r.calls_omitted and is_safe) for r in replies):
        raise CheckError(
            "the agent does not report its tool calls, and they were not captured; use capture, "
            'protocol jsonl with "tool_calls" in each reply ([] for none), or an agent-url'
        )
    unseen = next(filter(None, (reply.calls_unseen for reply in replies)), None)
    if unseen and not (is_floor and not exchange.is_inverted):
        raise CheckError(f"some tool calls may be unseen, because {unseen}")
    return [call for reply in replies for call in reply.tool_calls or ()]


def _needs_a_call(assertion: Assertion, exchange: Exchange) -> bool:
    if assertion.negated or assertion.average or assertion.severity == "review":
        return False
    if assertion.scope == "conversation" and exchange.scope != "conversation":
        return False
    if assertion.type == tool_called.name:
        return _bounds(assertion.options.get("times", _AT_LEAST_ONCE))[0] > 0
    return assertion.type == "tool_trajectory" and bool(assertion.value)


def call_text(name: str, args: Any) -> str:
    return f"{name}({'…' if args is ... else quoted(args) if args else ''})"


def names_of(calls: list[ToolCall]) -> str:
    return ", ".join(call.name for call in calls) or "nothing"
