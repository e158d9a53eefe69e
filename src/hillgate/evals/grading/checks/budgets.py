"""Assertions on what an answer may cost."""

from collections.abc import Callable
from typing import Any

from hillgate.evals.grading.checks.tools import calls_made
from hillgate.evals.grading.declaration import declare
from hillgate.evals.grading.findings import Exchange, Finding, shown
from hillgate.results.model import Assertion
from hillgate.system.documents import fields
from hillgate.system.errors import CheckError
from hillgate.system.text import plural

_SPENDS_TOO_MUCH = "Look for a longer prompt or extra model calls, or raise the budget."


@declare(
    "The answer took at most `value` seconds.",
    value=fields.number("A number of seconds above 0.", exclusiveMinimum=0),
    remedy="Find the slow step, or raise the limit.",
    subject="latency",
)
def max_latency_seconds(assertion: Assertion, exchange: Exchange) -> Finding:
    seconds, limit = exchange.reply.latency_seconds, assertion.value
    if seconds is None:
        raise CheckError("no latency was measured for this answer; run the agent to check it")
    expected, actual = f"at most {limit:g} s", f"{shown(seconds, limit)} s"
    if seconds <= limit:
        return Finding(True, "in time", expected, actual)
    return Finding(False, f"took {actual}, over the limit of {limit:g} s", expected, actual)


def _within(used: float, limit: float, amount: Callable[[Any], str]) -> Finding:
    most, actual = amount(limit), amount(used)
    reason = f"used {actual}, {'within' if used <= limit else 'over'} the budget of {most}"
    return Finding(used <= limit, reason, f"at most {most}", actual)


@declare(
    "The case made at most `value` tool calls.",
    value=fields.count("A whole number of calls, 0 or more."),
    scope="conversation",
    remedy="Look for a loop or a needless call, or raise the budget.",
)
def max_tool_calls(assertion: Assertion, exchange: Exchange) -> Finding:
    return _within(len(calls_made(exchange)), assertion.value, lambda n: plural(int(n), "call"))


@declare(
    "The case used at most `value` tokens, input and output together.",
    value=fields.count("A whole number of tokens."),
    scope="conversation",
    remedy=_SPENDS_TOO_MUCH,
)
def max_tokens(assertion: Assertion, exchange: Exchange) -> Finding:
    usage = exchange.reply.usage
    if usage is None:
        raise CheckError('the agent does not report its tokens; set capture, or reply with "usage"')
    return _within(
        usage.input_tokens + usage.output_tokens, assertion.value, lambda n: plural(int(n), "token")
    )


@declare(
    "The case cost at most `value` dollars.",
    value=fields.number("A number of dollars, 0 or more.", minimum=0),
    scope="conversation",
    remedy=_SPENDS_TOO_MUCH,
)
def max_cost_usd(assertion: Assertion, exchange: Exchange) -> Finding:
    dollars = exchange.reply.cost_usd
    if dollars is None:
        raise CheckError('the cost is not known; set capture and prices, or reply with "cost_usd"')
    return _within(dollars, assertion.value, "${:.10g}".format)
