"""A model's earlier verdicts on an answer, which spare asking it again."""

from collections.abc import Mapping, Sequence

from hillgate.evals.grading.checks import calls_model, members_of
from hillgate.results.model import Assertion, Case, Check

# Keyed by (turn, position) for an assertion, and by name for a metric.
Verdicts = Mapping[tuple[int, int] | str, Check]


def reusable(graded: Case, checks: Sequence[Check], case: Case) -> Verdicts:
    """The verdicts that `case` can reuse. `checks` came from `graded`, with the same replies."""
    if [turn.expected for turn in graded.turns] != [turn.expected for turn in case.turns]:
        return {}
    asked = [(index, a) for index, turn in enumerate(graded.turns) for a in turn.assertions]
    found: dict[tuple[int, int] | str, Check] = {c.type: c for c in checks[len(asked) :]}
    for (index, assertion), check in zip(asked, checks, strict=False):
        # A verdict that was held to a mean depends on the other turns' assertions too.
        if _judges_the_reply(assertion) and (graded == case or not assertion.average):
            places = (n for n, a in enumerate(case.turns[index].assertions) if a == assertion)
            found |= {(index, place): check for place in places}
    return {key: check for key, check in found.items() if check.status != "error"}


def _judges_the_reply(assertion: Assertion) -> bool:
    """The same reply can come with other files, and a command can end otherwise."""
    members = members_of([assertion])
    looks_beyond = (a.type == "command" or "file:" in a.options.get("of", "") for a in members)
    return calls_model(assertion) and not any(looks_beyond)
