"""What a run could not see, and what it makes the base branch forget."""

from collections.abc import Iterator

from hillgate.gate.numbers import DOUBT_RUNS
from hillgate.reports.blocks import Notice
from hillgate.results import Run
from hillgate.system.text import plural


def unguarded(run: Run) -> Iterator[Notice]:
    if ids := run.sight and run.sight.unguarded:
        count, verb = plural(len(ids), "case"), "is" if len(ids) == 1 else "are"
        yield Notice(f"{count} {verb} too unsteady to guard, and could break unnoticed", ids)


def smallest_drop(run: Run) -> Iterator[Notice]:
    if run.sight is None:
        return
    if (drop := run.sight.smallest_drop) is None:
        yield Notice("There are too few cases to catch a suite-wide drop in the pass rate.")
    else:
        yield Notice(
            "The smallest suite-wide drop in the pass rate that this run would likely have "
            f"caught is about {plural(max(round(100 * drop), 1), 'point')}."
        )


def accepted_alert(run: Run) -> Iterator[Notice]:
    if alert := run.comparison and run.comparison.accepted_alert:
        text = (
            "A scheduled run was red for drift. This run becomes the accepted result, so it "
            "accepts that drift and ends the alert"
        )
        yield Notice(text + (" for" if alert.cases else ", if it still stands."), alert.cases)


def new_doubts(run: Run) -> Iterator[Notice]:
    histories = ((case.id, case.history) for case in run.cases if not run.source.shard)
    ids = [id for id, h in histories if h and h.doubted and not h.doubt_runs]
    if run.source.on_base_branch and run.verdict == "fail" and ids:
        yield Notice(
            f"In case this fall is an outage, the next {DOUBT_RUNS} base runs remember what worked "
            f"for {plural(len(ids), 'case')}",
            ids,
        )
