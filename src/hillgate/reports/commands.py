"""Shell commands that a report offers for copying."""

import shlex
from collections.abc import Sequence

from hillgate.results import CaseResult, Run

# More would make a command that nobody reads, so the whole run is repeated.
_MOST_CASES = 30


def reproduce(run: Run, cases: Sequence[CaseResult]) -> str:
    """Runs just these cases again. Empty if the run does not know its own command."""
    if not run.source.reproduce:
        return ""
    chosen = cases if len(cases) <= _MOST_CASES else ()
    return run.source.reproduce + "".join(f" --case {shlex.quote(case.id)}" for case in chosen)
