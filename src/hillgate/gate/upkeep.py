"""Keeps each history true to how the agent behaves now, without forgetting what worked."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hillgate.gate.draft import Draft
from hillgate.gate.evidence import (
    CHANGE_ALPHA,
    PASSING,
    Policy,
    Weight,
    aspects,
    samples,
    score_aspect,
    was_steady,
    weigh_drop,
    weigh_rise,
)
from hillgate.gate.history import anchor_of, extended, restarted
from hillgate.gate.means import MeanGap, common_depth, scores_of
from hillgate.gate.statistics import Tally, broad_drop_p, mean
from hillgate.results import CaseResult, History

SUITE_ALPHA = 0.005
# A break that the base misses is blamed on the next pull request, so it clears more slowly.
BASE_CLEARING_LEAD = 2

Known = Sequence[tuple[CaseResult, History]]


class Outdated(NamedTuple):
    """The ids of the cases whose history no longer describes them."""

    fell: set[str]
    rose: set[str]
    # The fall is the whole suite's, or most of it.
    is_wide: bool


def continued(draft: Draft) -> Mapping[str, History]:
    """The histories that this run continues. First tries confirm a fall in doubt, or undo it."""
    doubts = [(case, h) for case, h in _known(draft, draft.inherited) if h.doubted]
    recovery = sum(_recovery(case, history, draft.policy) for case, history in doubts)
    settled = {
        case.id: history.doubted
        if history.doubted and recovery > 0
        else replace(history, doubted=None)
        for case, history in doubts
    }
    return {**draft.inherited, **settled}


def _recovery(case: CaseResult, history: History, policy: Policy) -> float:
    """How much nearer the first tries are to the history before the fall than to that since."""
    now, before = extended(None, case.trials[: policy.sampling.repeats]), history.doubted
    if not (now.outcomes and before):
        return 0
    levels = [[h.outcomes.count("P") / len(h.outcomes) for h in (now, history, before)]]
    for metric in now.scores.keys() & history.scores.keys() & before.scores.keys():
        means = [mean(h.scores[metric]) for h in (now, history, before)]
        unit = policy.span(metric) or max(map(abs, means)) or 1
        levels.append([value / unit for value in means])
    return sum((here - since) ** 2 - (here - earlier) ** 2 for here, since, earlier in levels)


def falls(case: CaseResult, history: History, policy: Policy) -> list[Tally]:
    return [aspect.tally(history, case.trials) for aspect in aspects(history.scores, policy)]


def rises(case: CaseResult, history: History, policy: Policy) -> Iterator[Tally]:
    """A score is held to its usual value in this run, so that a risen one shows."""
    yield PASSING.tally(history, case.trials)
    for metric in history.scores:
        if scores := scores_of(case.trials, metric):
            yield score_aspect(metric, scores, policy).tally(history, case.trials)


def weigh_fall(counts: Tally) -> Weight:
    return weigh_drop(counts, CHANGE_ALPHA, BASE_CLEARING_LEAD)


def outdated(draft: Draft, histories: Mapping[str, History]) -> Outdated:
    known, policy = _known(draft, histories), draft.policy
    fell = {c.id for c, h in known if any(_stands(weigh_fall(t), t) for t in falls(c, h, policy))}
    rose = {
        case.id
        for case, history in known
        if any(_stands(weigh_rise(t), t.mirrored()) for t in rises(case, history, policy))
    }
    others = [(c, h) for c, h in known if c.id not in fell and c.id not in rose]
    firsts = (PASSING.tally(h, c.trials[: policy.sampling.repeats]) for c, h in others)
    if broad_drop_p(firsts) <= SUITE_ALPHA:
        return Outdated(fell | {case.id for case, _ in others}, rose - fell, is_wide=True)
    working = sum(was_steady(h.outcomes.count("P"), len(h.outcomes)) for _, h in known)
    is_wide = 2 * len(fell) > working
    for metric in {metric for _, history in others for metric in history.scores}:
        ids = {case.id for case, history in others if metric in history.scores}
        recent, slide = _gaps(others, metric, policy)
        if recent.is_drop or slide.is_drop:
            fell, is_wide = fell | ids, is_wide or 2 * len(ids) > len(known)
        elif recent.mirrored().is_drop:
            rose |= ids
    return Outdated(fell, rose - fell, is_wide)


def _stands(weight: Weight, counts: Tally) -> bool:
    """Where re-runs ran out or cannot be had, a clean flip stands, as it does in the gate."""
    is_clean = not counts.good and (counts.base_good == counts.base_tries or counts.tries > 2)
    return weight == "proven" or (weight == "open" and is_clean)


def _gaps(known: Known, metric: str, policy: Policy) -> tuple[MeanGap, MeanGap]:
    """This run's mean against the recent scores, and against the anchor."""
    scored = [(case, history) for case, history in known if metric in history.scores]
    depth = common_depth(case.trials for case, _ in scored)
    now = [(history, scores_of(case.trials[:depth], metric)) for case, history in scored]
    return (
        MeanGap.of(metric, ((h.scores[metric], scores) for h, scores in now), policy),
        MeanGap.of(metric, ((anchor_of(h, metric), scores) for h, scores in now), policy),
    )


def _known(draft: Draft, histories: Mapping[str, History]) -> Known:
    return [(c, histories[c.id]) for c in draft.cases if c.id in histories and samples(c.trials)]


def carried_forward(draft: Draft, accepted: Collection[str] = ()) -> list[History]:
    """Each case's history after this base-branch run. An accepted case starts with no past."""
    histories = {id: h for id, h in continued(draft).items() if id not in accepted}
    fell, rose, is_wide = outdated(draft, histories)
    in_doubt = is_wide or _has_no_new_commit(draft)
    risen = _risen_metrics(_known(draft, histories), draft.policy)

    def carried(case: CaseResult) -> History:
        history = histories.get(case.id)
        if history and (case.id in fell or case.id in rose):
            return restarted(history, case.trials, in_doubt=in_doubt and case.id in fell)
        longer = extended(history, case.trials)
        anchor = {
            metric: (metric in risen and scores_of(case.trials, metric)) or scores
            for metric, scores in longer.anchor.items()
        }
        return replace(longer, anchor=anchor)

    return [carried(case) for case in draft.cases]


def _risen_metrics(known: Known, policy: Policy) -> set[str]:
    """An anchor follows every real gain, however small, so that losing it again counts in full."""
    metrics = {metric for _, history in known for metric in history.scores}
    return {m for m in metrics if _gaps(known, m, policy)[1].mirrored().is_beyond_chance}


def _has_no_new_commit(draft: Draft) -> bool:
    commit, before = draft.source.commit, draft.trend[-1].commit if draft.trend else None
    return commit == before if commit and before else draft.source.role == "drift"
