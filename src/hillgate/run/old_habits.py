"""Habits may be older than one of this run's secrets or patterns, and hold it or a part of it."""

from msgspec.structs import replace

from hillgate.gate.draft import Draft
from hillgate.results import CaseResult, History
from hillgate.results.storable import Recorder
from hillgate.run.matching import telling_base_answer


def without_secrets(draft: Draft, recorder: Recorder) -> Draft:
    """A case forgets its habits if redaction would change them, or the answer they came from."""

    def screened(history: History, is_exposed: bool) -> History:
        habits = history.habits
        marks = "\n".join([*habits.streaks, *habits.measures]) if habits else ""
        is_exposed = is_exposed or recorder.text(marks) != marks
        if not (is_exposed or history.doubted):
            return history
        doubted = history.doubted and screened(history.doubted, is_exposed)
        return replace(history, habits=None if is_exposed else habits, doubted=doubted)

    def has_secret(case: CaseResult) -> bool:
        replies = case.base and case.base.history.habits and telling_base_answer(case)
        return bool(replies and recorder.replies(replies) is not replies)

    def compared(case: CaseResult) -> CaseResult:
        if not (case.base and (case.base.history.habits or case.base.history.doubted)):
            return case
        history = screened(case.base.history, case.id in exposed)
        return replace(case, base=replace(case.base, history=history))

    def carried(case: CaseResult) -> CaseResult:
        is_exposed = [*map(recorder.trial, case.trials)] != case.trials
        base = case.base and replace(case.base, history=screened(case.base.history, is_exposed))
        return replace(case, history=case.history and screened(case.history, is_exposed), base=base)

    exposed = {case.id for case in draft.cases if has_secret(case)}
    return replace(
        draft,
        cases=[*map(compared, draft.cases)],
        carried=[*map(carried, draft.carried)],
        inherited={id: screened(old, id in exposed) for id, old in draft.inherited.items()},
    )
