"""Cases in Markdown: one in full beside the base, or many in a table."""

from collections.abc import Sequence
from typing import TypeVar

from hillgate.grading.checks import subject_of
from hillgate.model import Reply
from hillgate.plumbing.text import plural
from hillgate.reports import wording
from hillgate.reports.inert import block, code, joined, prose, table
from hillgate.results import CaseResult, Run

Item = TypeVar("Item")

_MOST_LINES = 4


def side_names(run: Run) -> tuple[str, str]:
    return "Base", "Pull request" if run.source.role == "pull_request" else "This run"


def in_full(case: CaseResult, run: Run, width: int) -> str:
    trial = case.shown_trial
    missed = wording.faults(trial)
    turn = missed[0].turn if missed else len(case.case.turns) - 1
    lines = wording.problems(case)
    facts = [f"- ✗ {prose(line, width)}" for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        facts.append(f"- and {plural(len(lines) - _MOST_LINES, 'more check')}")
    if not run.source.confidential:
        facts.append(f"- Prompt: {code(_at(case.case.turns, turn).prompt, width)}")
    if tries := wording.counts(case):
        fell = case.evidence and case.evidence.dropped
        facts.append(f"- Tries {'at the usual score' if fell else 'passed'}: {tries}")
    if case.base and case.base.regraded:
        facts.append("- The base's answer was graded again, with this run's checks and judge.")
    details = [c.detail for c in missed if subject_of(c.type) == "trajectory"]
    return joined(
        [
            f"#### {code(case.id, 120)} · {wording.classification(case)}",
            "\n".join(facts),
            _side_by_side(case, run, trial.trace.replies, turn, width),
            *(block(detail, width * 2, "diff") for detail in details[:1] if detail),
        ]
    )


def in_rows(cases: Sequence[CaseResult], run: Run, most: int, width: int) -> str:
    """Each case's problem and answers, cut short."""
    sides = [] if run.source.confidential else list(side_names(run))[run.comparison is None :]
    rows = []
    for case in cases[:most]:
        replies = case.shown_trial.trace.replies
        answers = [_answer(r, -1, width) for r in (_base_replies(case, replies), replies)]
        tries = wording.counts(case)
        problem = prose(wording.problem(case), width + 40) + (f" ({tries})" if tries else "")
        rows.append([code(case.id, 80), problem, *answers[2 - len(sides) :]])
    return joined([table(["Case", "Problem", *sides], rows), left_out(len(cases) - most, "case")])


def left_out(count: int, noun: str) -> str:
    return f"{plural(count, 'more ' + noun)} left out here; results.json has all." * (count > 0)


def _side_by_side(
    case: CaseResult, run: Run, replies: Sequence[Reply], turn: int, width: int
) -> str:
    sides = [replies] if case.base is None else [_base_replies(case, replies), replies]
    scores = [case.scores] if case.base is None else [case.base.scores, case.scores]
    rows = []
    if replies and not run.source.confidential:
        rows.append(["Answer", *(_answer(side, turn, width) for side in sides)])
        calls = [wording.tool_calls([_at(side, turn)] if side else []) for side in sides]
        if any(calls):
            rows.append(["Tool calls", *(_calls(side, width) for side in calls)])
    for metric in list(case.scores)[:_MOST_LINES]:
        values = (f"{side[metric]:.3g}" if metric in side else "n/a" for side in scores)
        rows.append([prose(metric, 60), *values])
    return table(["", *side_names(run)[2 - len(sides) :]], rows) if rows else ""


def _base_replies(case: CaseResult, replies: Sequence[Reply]) -> Sequence[Reply]:
    """The base's answer is not stored twice when it is the same as ours."""
    if case.base is None or case.base.status in ("error", "skip"):
        return case.base.replies or () if case.base else ()
    return case.base.replies or replies


def _answer(replies: Sequence[Reply], turn: int, width: int) -> str:
    return code(_at(replies, turn).output, width) if replies else "*no answer*"


def _calls(calls: list[str] | None, width: int) -> str:
    return "n/a" if calls is None else code(", ".join(calls), width) if calls else "*none*"


def _at(items: Sequence[Item], turn: int) -> Item:
    return items[turn] if 0 <= turn < len(items) else items[-1]
