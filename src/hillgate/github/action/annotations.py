"""The verdict and the worst cases, as annotations on the dataset's lines."""

import os
from pathlib import Path

from hillgate.github.action.blame import annotations
from hillgate.github.action.step import Step
from hillgate.github.runner import ANNOTATIONS_PER_LEVEL, Level
from hillgate.reports.blame import title
from hillgate.reports.overview import headline
from hillgate.reports.wording import classification, problem, urgent_cases
from hillgate.results import Run
from hillgate.system.text import one_line, plural

# The rest of the step's allowance is for the verdict and for hillgate's own messages.
_MOST_CASES = ANNOTATIONS_PER_LEVEL - 2
_MOST_HUNKS = 4
_HOW_TO_ACCEPT = (
    "Scheduled runs compare with the last accepted result. To accept these results as the new "
    "normal, start this workflow by hand."
)


def annotate_run(step: Step, run: Run) -> None:
    level: Level = "error" if run.verdict == "fail" else "warning"
    blamed, hunks = urgent_cases(run), list(annotations(run))[:_MOST_HUNKS]
    most = _MOST_CASES - len(hunks)
    if run.verdict != "pass":
        left_out = len(blamed) - most
        more = f"\n{plural(left_out, 'more case')} in the report." if left_out > 0 else ""
        step.runner.annotate(level, headline(run) + more)
    if run.verdict == "fail" and run.source.role == "drift" and not run.stopped:
        step.runner.annotate("notice", _HOW_TO_ACCEPT)
    for hunk, message in hunks:
        step.runner.annotate(level, message, title(run), hunk.path, hunk.start, hunk.end)
    for case in blamed[:most]:
        step.runner.annotate(
            level,
            problem(case),
            title=f"{one_line(case.id, 120)} ({classification(case)})",
            file=case.case.file and in_workspace(step, Path(case.case.file)),
            line=case.case.line or 0,
        )


def in_workspace(step: Step, path: Path) -> str:
    return os.path.relpath(path.absolute(), step.job.workspace)
