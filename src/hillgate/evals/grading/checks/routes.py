"""The assertion on which route an agent took."""

from hillgate.evals.grading.declaration import Faults, Written, declare
from hillgate.evals.grading.findings import Exchange, Finding, quoted
from hillgate.evals.grading.triggers import has_triggered, route_said
from hillgate.results.model import Assertion
from hillgate.results.routes import route_key
from hillgate.system.documents import fields, spelling
from hillgate.system.errors import CheckError

ROUTE = fields.typed(
    ["boolean", "string"], "True, false or the name of a route.", spelling.route, minLength=1
)


def _nothing_to_match(assertion: Written, turn: Written) -> Faults:
    if "value" not in assertion and "expected_route" not in turn:
        yield "value", "route has nothing to match. Give a value, or expected_route."


@declare(
    "The route taken is the case's `expected_route`, or else `value`.",
    value=ROUTE,
    needs_value=False,
    faults=_nothing_to_match,
    remedy="Sharpen the description that decides this route, or correct expected_route.",
    subject="route",
)
def route(assertion: Assertion, exchange: Exchange) -> Finding:
    turn, reply = exchange.turn, exchange.reply
    expected = assertion.value if turn.expected_route is None else turn.expected_route
    said = route_said(reply)
    if expected is None:
        raise CheckError('there is no route to compare with; add "expected_route"')
    if not said:
        raise CheckError("the answer is empty, so it names no route")
    if isinstance(expected, bool):
        return _trigger(expected, has_triggered(said) is True)
    if route_key(said) == route_key(expected):
        return Finding(True, "right route", expected, expected, routes=(expected, expected))
    reason = f"expected the route {quoted(expected)}, got {quoted(said)}"
    return Finding(False, reason, expected, said, routes=(expected, said))


def _trigger(expected: bool, taken: bool) -> Finding:
    label = {True: "triggered", False: "not triggered"}
    miss = "did not trigger, but should" if expected else "triggered, but should not"
    reason = label[taken] if taken == expected else miss
    return Finding(
        taken == expected, reason, label[expected], label[taken], routes=(expected, taken)
    )
