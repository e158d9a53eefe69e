"""Has the judge grade each labelled answer, several times, within a budget of calls."""

import random
from collections.abc import Sequence
from typing import Literal, NamedTuple

from hillgate.evals.grading.grader import Grader
from hillgate.results.model import Check
from hillgate.run.context import Context
from hillgate.run.parallel import as_finished
from hillgate.studies.calibration.labels import Labelled
from hillgate.system.net.ledger import Ledger

Stop = Literal["interrupted", "budget"]


class Judging(NamedTuple):
    # For each labelled answer, the checks of each repeat that finished, in order.
    repeats: list[list[tuple[Check, ...]]]
    stopped: Stop | None


def judge_all(
    labelled: Sequence[Labelled],
    costs: Sequence[int],
    repeats: int,
    grader: Grader,
    ledger: Ledger,
    concurrency: int,
    context: Context,
) -> Judging:
    """`costs` are the calls that each answer takes if none has to be retried."""
    # Each answer is judged once before any is twice, in no order that follows the labels.
    order = random.Random(0).sample(range(len(labelled)), len(labelled))
    jobs, started, promised = order * repeats, 0, 0

    def take(_running: int) -> int | None:
        nonlocal started, promised
        if started == len(jobs) or ledger.refusals:
            return None
        needed = max(promised, ledger.calls) + costs[jobs[started]]
        if needed > ledger.max_calls:
            return None
        started, promised = started + 1, needed
        return started - 1

    def grade(job: int) -> tuple[Check, ...] | None:
        checks = grader.grade(labelled[jobs[job]].case, labelled[jobs[job]].replies)
        # An error that the budget or a signal may have caused is not held against the judge.
        is_cut_short = bool(ledger.refusals) or context.stop.is_set()
        return None if is_cut_short and any(c.status == "error" for c in checks) else checks

    finished: dict[int, tuple[Check, ...]] = {}
    context.progress("judging", 0, len(jobs))
    for job, checks in as_finished(grade, take, concurrency, context.stop):
        finished |= {} if checks is None else {job: checks}
        context.progress("judging", len(finished), len(jobs))
    results: list[list[tuple[Check, ...]]] = [[] for _ in labelled]
    for job in sorted(finished):
        results[jobs[job]].append(finished[job])
    if len(finished) == len(jobs):
        return Judging(results, None)
    return Judging(results, "interrupted" if context.stop.is_set() else "budget")
