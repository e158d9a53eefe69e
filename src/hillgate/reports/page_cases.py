"""Cases as the page's script draws them. What a case says is worded here."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hillgate.reports import accepting, behaviour, blame, commands, tries, wording
from hillgate.reports.examples import shown_base
from hillgate.reports.remedies import remedy
from hillgate.results import CaseResult, Run
from hillgate.results.model import Check, Record, Reply, Status, ToolCall, Trial

CHANGED, UNGUARDED = "behaviour changed", "unguarded"
_TOO_UNSTEADY = "It is too unsteady to guard, so it could break unnoticed."
_GIST_CHARS = 160
_MARKS = {"pass": "P", "fail": "F", "error": "E"}


class CallView(Record):
    call: str
    result: str | None = None


class AnswerView(Record):
    text: str
    # None if the agent cannot report calls.
    calls: list[CallView] | None = None
    note: str = ""


class CheckView(Record):
    outcome: str
    name: str
    reason: str
    note: str = ""


class TurnView(Record):
    prompt: str | None = None
    answer: AnswerView | None = None
    checks: list[CheckView] = []


class TryView(Record):
    # One of the letters in the page's legend. A try that nothing checked has none.
    mark: str
    label: str
    # Empty where the page left the try out.
    turns: list[TurnView] = []
    error: str | None = None
    retried: Sequence[str] = ()
    traceback: str = ""


class CaseView(Record):
    id: str
    status: Status
    label: str
    gist: str
    tries: list[TryView]
    # The position of the try to show first.
    shown: int = 0
    change: str | None = None
    badges: list[str] = []
    theme: int | None = None
    tags: Sequence[str] = ()
    notes: list[str] = []
    step: str = ""
    command: str = ""
    earlier: str = ""
    # The base's answers, where they differ from this run's.
    base: list[AnswerView] = []
    same_as_base: bool = False
    # Other tries than this run's, as a title and a mark for each.
    strips: dict[str, str] = {}
    record: list[str] = []


def views(
    run: Run, cases: Iterable[CaseResult], tracebacks: Mapping[str, str] | None = None
) -> Iterator[CaseView]:
    """A case's traceback is that of its first try in error."""
    themes = {id: index for index, theme in enumerate(run.themes) for id in theme.cases}
    unguarded = set(run.sight.unguarded if run.sight else ())
    for case in cases:
        shown = _view(case, run, themes.get(case.id))
        if case.id in unguarded:
            shown.badges.append(UNGUARDED)
            shown.notes.append(_TOO_UNSTEADY)
        if tracebacks and (broken := next((each for each in shown.tries if each.error), None)):
            broken.traceback = tracebacks.get(case.id, "")
        yield shown


def _view(case: CaseResult, run: Run, theme: int | None) -> CaseView:
    written, change = case.case, wording.change(case)
    view = CaseView(
        case.id,
        case.status,
        _label(case),
        written.turns[0].prompt[:_GIST_CHARS],
        [_try(trial, case, run) for trial in case.trials],
        change=change,
        badges=_badges(case, change),
        theme=theme,
        tags=written.tags,
        notes=_notes(case, run),
        strips=_strips(case, run),
        record=_record(case),
    )
    if len(case.trials) > 1:
        view.shown = case.trials.index(case.shown_trial)
    if case.status not in ("pass", "watched") or wording.has_fault(case):
        view.gist = wording.problem(case) or view.gist
        view.step, view.command = remedy(case), commands.run_alone(run, case)
    if written.earlier:
        view.earlier = "\n".join(map(_message, written.earlier))
    if base := shown_base(case, run):
        view.same_as_base = base is case.shown_trial.trace.replies
        view.base = [] if view.same_as_base else [*map(_answer, base)]
    return view


def _message(message: dict[str, Any]) -> str:
    return f"{message['role']}: {message.get('content') or ''}"


def _label(case: CaseResult) -> str:
    if case.status != "pass":
        return case.status
    if case.change == "regressed":
        return "worse"
    if wording.is_flaky(case):
        return "flaky pass"
    return "scored" if wording.is_only_scored(case) else "pass"


def _badges(case: CaseResult, change: str | None) -> list[str]:
    badges = ["critical"] if case.case.critical else []
    if case.excused:
        badges.append(case.excused)
    if case.differences:
        badges.append(CHANGED)
    if change and wording.fails_on_base_too(case):
        badges.append("fails on base too")
    elif change and change != "unchanged":
        badges.append(change)
    return badges


def _notes(case: CaseResult, run: Run) -> list[str]:
    notes = [*blame.notes(case, run)] if run.blame else []
    if case.differences:
        notes += behaviour.notes(case)
    if case.evidence:
        notes += (f"{line}." for line in wording.score_moves(case).values())
    if case.case.known_failure:
        notes.append(f"Marked as a {accepting.mark(case)}.")
    if case.skipped:
        notes.append(f"Skipped, because {wording.skip_reason(case)}.")
    if base := case.base:
        if base.edits:
            notes.append(f"Edited since the base: {', '.join(base.edits)}.")
        if base.incomparable:
            notes.append(f"Not comparable with the base: {base.incomparable}.")
        if base.regraded:
            notes.append(wording.REGRADED)
    return notes


def _strips(case: CaseResult, run: Run) -> dict[str, str]:
    history = case.base.history if case.base else run.source.on_base_branch and case.history
    strips = {}
    if history and history.outcomes:
        strips["Base" if case.base else "Latest tries"] = history.outcomes
    if case.control:
        marks = (_mark(trial, _worse_scores(trial, case, run)) for trial in case.control)
        strips["Base, today"] = "".join(marks)
    return strips


def _record(case: CaseResult) -> list[str]:
    lines = [f"It {counts}."] if (counts := tries.counts(case)) else []
    for name, past in case.base.history.scores.items() if case.base else ():
        here = [trial.scores[name] for trial in case.trials if name in trial.scores]
        lines.append(f"{name} was {tries.span(past)} on the base, and is {tries.span(here)} here.")
    return lines


def _try(trial: Trial, case: CaseResult, run: Run) -> TryView:
    trace, worse = trial.trace, _worse_scores(trial, case, run)
    mark = _mark(trial, worse)
    label: str = "worse score" if mark == "W" else trial.status
    if (capture := trace.capture) and capture.replayed.calls and not capture.sent.calls:
        label += ", replayed"
    if trace.omitted:
        return TryView(mark, f"{label} (only its outcome is kept)", retried=trace.retried)
    replies, turns = trace.replies, []
    for number, turn in enumerate(case.case.played(replies).turns):
        view = TurnView(checks=[_check(c, worse) for c in trial.checks if c.turn == number])
        if not run.source.confidential:
            view.prompt = turn.prompt
            view.answer = _answer(replies[number]) if number < len(replies) else None
        turns.append(view)
    return TryView(mark, label, turns, trace.error, trace.retried)


def _mark(trial: Trial, worse: tuple[str, ...]) -> str:
    return "W" if worse and trial.status == "pass" else _MARKS.get(trial.status, "")


def _worse_scores(trial: Trial, case: CaseResult, run: Run) -> tuple[str, ...]:
    """Of the metrics that got worse in the case, those that did in this try."""
    if not case.evidence:
        return ()
    return tuple(
        name
        for name, usual in case.evidence.dropped.items()
        if name in run.metrics and (score := trial.scores.get(name)) is not None
        if (score < usual if run.metrics[name].higher_is_better else score > usual)
    )


def _answer(reply: Reply) -> AnswerView:
    calls = None if reply.tool_calls is None else list(map(_call, reply.tool_calls))
    notes = [] if reply.route is None else [f"Route: {reply.route}"]
    if reply.stop_reason is not None:
        notes.append(f"Stopped early: {reply.stop_reason}")
    if reply.changed_files:
        notes.append(f"Files: {', '.join(reply.changed_files)}")
    return AnswerView(reply.output, calls, " · ".join(notes))


def _call(call: ToolCall) -> CallView:
    return CallView(
        wording.tool_call(call), None if call.result is None else wording.as_text(call.result)
    )


@functools.lru_cache(maxsize=1024)
def _check(check: Check, worse: tuple[str, ...]) -> CheckView:
    is_advice = check.severity == "review" and check.status == "fail"
    notes = ["critical"] if check.severity == "critical" else []
    if check.status != "pass" and check.expected and check.expected not in check.reason:
        notes.append(f"expected: {check.expected}")
    is_worse = check.status == "pass" and check.metric in worse
    outcome = "review" if is_advice else "worse" if is_worse else check.status
    return CheckView(outcome, wording.check_name(check), wording.reason(check), " · ".join(notes))
