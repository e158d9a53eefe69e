"""What a run could not see, and what it makes the base branch forget."""

from collections.abc import Iterator

from hillgate.reports.notice import Notice
from hillgate.results import Run
from hillgate.system.text import plural


def unseen(run: Run) -> Iterator[Notice]:
    if run.sight is None:
        return
    unguarded, drop = run.sight.unguarded, run.sight.smallest_drop
    if unguarded:
        verb = "is" if len(unguarded) == 1 else "are"
        count = plural(len(unguarded), "case")
        yield Notice(f"{count} {verb} too unsteady to guard, and could break unnoticed", unguarded)
    none = "" if unguarded else "No case is too unsteady to guard. "
    if drop is None:
        yield Notice(f"{none}There are too few cases to catch a suite-wide drop in the pass rate.")
    else:
        yield Notice(
            f"{none}The smallest suite-wide drop in the pass rate that this run would likely have "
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
    if ids := [c.id for c in run.cases if c.history and c.history.doubted and not run.source.shard]:
        yield Notice(
            "This fall stays in doubt until another base run confirms it. Till then, what worked "
            f"is remembered for {plural(len(ids), 'case')}",
            ids,
        )
