"""What went wrong in a case, reduced to the parts that can point at a cause."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hillgate.evals.grading.checks import subject_of
from hillgate.evals.grading.declaration import TOOL_SUBJECTS
from hillgate.results import CaseResult
from hillgate.results.model import Check, Reply, ToolCall, Trial, Turn

# When several checks fail, these say the most about why: a wrong answer follows a wrong step.
_TELLING = ("route", *TOOL_SUBJECTS)
NO_REPLY = Reply("")


class Failure(NamedTuple):
    result: CaseResult
    # None for an agent error, and for a score that fell while every check passed.
    check: Check | None
    error: str | None
    turn: Turn
    reply: Reply
    # The base's passing reply at that turn, if it was asked the same.
    before: Reply | None

    @property
    def subject(self) -> str:
        check = self.check
        return subject_of(check.type, check.negated or check.reads_elsewhere) if check else ""

    @property
    def is_old(self) -> bool:
        """The base fails this case too."""
        return self.result.status == "fail" and self.result.change in ("unchanged", "drifted")

    @property
    def kind(self) -> str:
        """The metric or the type of check that failed."""
        return (self.check.metric or self.check.type) if self.check else ""

    @property
    def asks_more_than_a_name(self) -> bool:
        """The failed check may be about a count, arguments, a choice of tools or other turns."""
        alike = (a for a in self.turn.assertions if self.check and a.type == self.check.type)
        has_choices = self.subject == "wanted_tool"
        return any(a.options or a.scope or (has_choices and type(a.value) is list) for a in alike)

    def tools_wanted(self) -> list[str]:
        """The tools that the failed check names."""
        values = [a.value for a in self.turn.assertions if self.check and a.type == self.check.type]
        return [name for value in values for name in _tool_names(value)]

    def tools_called(self) -> list[str]:
        return [call.name for call in self.reply.tool_calls or ()]


def base_replies(case: CaseResult) -> Sequence[Reply]:
    """The base's answer: today's if the control decided the case, and else the stored one."""
    if case.control and (case.base is None or (case.evidence and case.evidence.by_control)):
        wanted = "pass" if case.change == "regressed" else case.shown_trial.status
        answered = [t for t in case.control if t.trace.replies and not t.trace.error]
        if answered:
            return min(answered, key=lambda trial: trial.status != wanted).trace.replies
    if case.base is None:
        return ()
    # It is not stored twice when it is the same as this run's.
    was_answered = case.base.status in ("pass", "fail")
    return case.base.replies or (case.shown_trial.trace.replies if was_answered else ())


def lost_tools(case: CaseResult) -> list[str]:
    """The tools that the base called, and that no try here did."""
    replies = [reply for trial in case.trials for reply in trial.trace.replies]
    if all(reply.tool_calls is None for reply in replies):
        return []
    now = {call.name for reply in replies for call in reply.tool_calls or ()}
    return sorted({c.name for reply in base_replies(case) for c in reply.tool_calls or ()} - now)


def changed_results(before: Reply, now: Reply) -> Iterator[tuple[ToolCall, ToolCall]]:
    """The calls that both sides made alike, and that returned something else."""
    for old, new in zip(before.tool_calls or (), now.tool_calls or (), strict=False):
        is_same_call = (old.name, old.args) == (new.name, new.args)
        if is_same_call and old.result != new.result and None not in (old.result, new.result):
            yield old, new


def was_not_run(case: CaseResult) -> bool:
    """The run stopped before it, so its error is the effect of another."""
    return case.status == "error" and case.shown_trial.trace.error_kind == "not_run"


def needs_attention(result: CaseResult) -> bool:
    is_bad = result.status in ("fail", "error") or result.change == "regressed"
    return is_bad and not was_not_run(result)


def describe(result: CaseResult) -> Failure:
    trial = result.shown_trial
    check = _main_check(trial)
    error = trial.trace.error
    if result.status == "error" and error is None:
        error = check.reason if check else "the case did not finish"
    index = check.turn if check else -1
    turns, replies = result.case.played(trial.trace.replies).turns, trial.trace.replies
    reply = replies[min(index, len(replies) - 1)] if replies else NO_REPLY
    base = result.base
    has_passed = base and result.change != "changed" and "P" in base.history.outcomes
    earlier = base_replies(result) if has_passed or result.change == "regressed" else ()
    before = earlier[min(index, len(earlier) - 1)] if earlier else None
    return Failure(result, check, error, turns[min(index, len(turns) - 1)], reply, before)


def _main_check(trial: Trial) -> Check | None:
    main = None
    for check in trial.checks:
        if check.status == trial.status != "pass" and check.severity != "review":
            if subject_of(check.type, check.negated) in _TELLING:
                return check
            main = main or check
    return main


def _tool_names(value: Any) -> list[str]:
    if isinstance(value, list | tuple):
        return [name for item in value for name in _tool_names(item)]
    name = value.get("name") if isinstance(value, dict) else value
    return [name] if isinstance(name, str) else []
