"""Commands that a report offers for copying."""

import shlex
from collections.abc import Sequence

from hillgate.results import CaseResult, Run
from hillgate.system.redaction.redactor import MASK

# A longer list would not fit in a comment, so the whole run is repeated.
_MOST_CHARS = 4000


def reproduce(run: Run, cases: Sequence[CaseResult]) -> str:
    """Runs just these cases again. Empty if the run does not know its own command."""
    if not run.source.reproduce:
        return ""
    chosen = "".join(f" --case {shlex.quote(case.id)}" for case in cases)
    if not chosen or len(chosen) > _MOST_CHARS or not all(can_be_typed(case.id) for case in cases):
        return run.source.reproduce
    # Leaving cases out asks for review, which must not look like a failed fix.
    return run.source.reproduce + " --fail-on fail" * (run.gate.fail_on == "review") + chosen


def run_alone(run: Run, case: CaseResult) -> str:
    """For a callable, only its caller knows the rest of the call."""
    if run.source.agent_is_callable:
        return f"case=[{case.id!r}],  # Add this to your call of hillgate.evaluate."
    return reproduce(run, [case])


def can_be_typed(id: str) -> bool:
    return id == id.strip() and id.isprintable() and MASK not in id
