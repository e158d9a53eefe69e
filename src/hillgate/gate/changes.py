"""Names what the rulings found: each case's change, and each drop of the whole suite."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from hillgate.gate.aspects import PASSING, HeldCheck, Score, UsualScore, means
from hillgate.gate.questions import Inquiry
from hillgate.gate.rulings import Ruling
from hillgate.results import CaseResult, Change, Drop, DropOutcome, Evidence, Reference, Unconfirmed
from hillgate.results.tries import counted, is_live, is_pinned

_DROPS: dict[str, DropOutcome] = {"fell": "dropped", "open": "dropped", "drifted": "drifted"}


def with_change(case: CaseResult, inquiry: Inquiry) -> CaseResult:
    draft, falls = inquiry.draft, inquiry.falls(case)
    if not (falls or draft.comparison):
        return replace(case, change=None, evidence=None) if case.change else case
    history = inquiry.histories.get(case.id)
    past = PASSING.past(history) if history else []
    now = PASSING.values(counted(case, case.trials))
    rise = inquiry.rise(case)
    change: Change | None
    if deciding := [ruling for ruling in falls if ruling.stands]:
        change = "regressed"
    elif draft.comparison and (not history or (case.base and case.base.incomparable)):
        return replace(case, change=_unmatched(case), evidence=None)
    elif deciding := [ruling for ruling in falls if ruling.outcome == "drifted"]:
        change = "drifted"
    elif rise and all(now) and (rise.outcome == "fell" or (rise.stands and not any(past))):
        change, deciding = "fixed", [rise]
    elif all(ruling.outcome == "unknown" for ruling in falls) and not history:
        return replace(case, change=None, evidence=None)
    elif len({*past, *now}) > 1 or any(_is_a_score(ruling) for ruling in falls):
        change = "flaky"
    else:
        return replace(case, change="unchanged", evidence=None)
    unconfirmed: Unconfirmed | None = None
    if deciding and all(ruling.outcome == "open" for ruling in deciding):
        unconfirmed = "out of re-runs" if draft.sampling.rerun_budget else "no re-runs"
    aspects = [ruling.question.aspect for ruling in deciding]
    evidence = Evidence(
        *(int(sum(past)), len(past), int(sum(now)), len(now)),
        unconfirmed=unconfirmed,
        dropped={a.metric: a.usual for a in aspects if isinstance(a, UsualScore)},
        checks=tuple(aspect.name for aspect in aspects if isinstance(aspect, HeldCheck)),
        by_control=any(ruling.by_control for ruling in deciding or falls),
    )
    return replace(case, change=change, evidence=evidence)


def _is_a_score(ruling: Ruling) -> bool:
    return isinstance(ruling.question.aspect, UsualScore) and any(ruling.question.subjects[0].past)


def _unmatched(case: CaseResult) -> Change | None:
    """The change of a case that was not held against a history."""
    base = case.base
    if base is None:
        return "new"
    if "input" in base.edits or base.incomparable:
        return "changed"
    if case.replay and case.replay.finding in ("same", "differs"):
        # The model said the same, so a pass where there was none is the code's doing.
        never_passed = base.history.outcomes and "P" not in base.history.outcomes
        is_fixed = case.status == "pass" and case.replay.finding == "differs" and never_passed
        return "fixed" if is_fixed and not base.edits else "unchanged"
    # With only one side measured there is no change to name; the gate reports that.
    return None if is_live(case) or is_pinned(case) or base.history.outcomes else "unchanged"


def drops(rulings: Sequence[Ruling], is_accepted: Callable[[Ruling], bool]) -> list[Drop]:
    """One for the pass rate and one for each mean. A slide is named only if it alone stands."""
    found: dict[str | None, Drop] = {}
    for ruling in rulings:
        aspect, outcome = ruling.question.aspect, _DROPS.get(ruling.outcome, "held")
        outcome = "accepted" if ruling.stands and is_accepted(ruling) else outcome
        metric, least = (aspect.metric, aspect.least) if isinstance(aspect, Score) else (None, 0)
        is_news = metric not in found or (ruling.stands and found[metric].outcome != "dropped")
        if is_news and ruling.outcome != "unknown":
            found[metric] = Drop(outcome, _against(ruling), metric, *means(ruling.sides), least)
    return list(found.values())


def _against(ruling: Ruling) -> Reference:
    return "control" if ruling.by_control else "anchor" if ruling.question.is_slide else "history"
