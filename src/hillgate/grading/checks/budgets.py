"""Assertions on what an answer may cost."""

from hillgate.documents import fields
from hillgate.errors import CheckError
from hillgate.grading.declaration import declare
from hillgate.grading.findings import Exchange, Finding, shown
from hillgate.model import Assertion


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
