"""Whether a metric's mean got worse: against history, over a slow slide, or beside the control."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from hillgate.gate import pairs
from hillgate.gate.draft import Draft
from hillgate.gate.evidence import TOLERANCE, comparable_history, is_measured
from hillgate.gate.history import anchor_of
from hillgate.gate.means import MeanGap, Sides, common_depth, scores_of
from hillgate.gate.screening import split_tries
from hillgate.results import CaseResult, Drop, DropOutcome, History, Reference

# A gap is worth more tries from this share of the size that counts, and up to this chance.
SCREEN_SHARE, SCREEN_P = 0.7, 0.35
# A gap of full size that is this unlikely, but unproven, is worth a person's look.
LEANING_P = 0.02


@dataclass(frozen=True)
class ScoreInquiry:
    """One metric, over the cases that it scored here."""

    metric: str
    cases: Sequence[CaseResult]
    draft: Draft

    @cached_property
    def known(self) -> list[tuple[CaseResult, History]]:
        histories = ((case, comparable_history(case)) for case in self.cases)
        return [(case, h) for case, h in histories if h and self.metric in h.scores]

    @cached_property
    def depth(self) -> int:
        return common_depth(case.trials for case, _ in self.known)

    def _against(self, earlier: Callable[[CaseResult, History], Sequence[float]]) -> MeanGap:
        sides = (
            (earlier(case, history), scores_of(case.trials[: self.depth], self.metric))
            for case, history in self.known
        )
        return MeanGap.of(self.metric, sides, self.draft.policy)

    @cached_property
    def recent(self) -> MeanGap:
        return self._against(lambda _, history: history.scores[self.metric])

    @cached_property
    def slide(self) -> MeanGap:
        return self._against(lambda _, history: anchor_of(history, self.metric))

    @cached_property
    def doubted(self) -> MeanGap:
        if not any(history.doubted for _, history in self.known):
            return self.slide
        return self._against(lambda _, h: anchor_of(h.doubted or h, self.metric))

    @cached_property
    def last_run(self) -> MeanGap:
        def last(case: CaseResult, history: History) -> list[float]:
            scores = case.base.scores if case.base else {}
            return [scores.get(self.metric, history.scores[self.metric][-1])]

        return self._against(last)

    @cached_property
    def beside_control(self) -> MeanGap:
        """Each case against the control if it was paired, and otherwise against its history."""
        policy, metric = self.draft.policy, self.metric

        def sides(case: CaseResult) -> Sides:
            if pairs.is_paired(case, policy):
                _, beside = split_tries(case, policy)
                return scores_of(case.control, metric), scores_of(beside, metric)
            earlier = (comparable_history(case) or History()).scores.get(metric, ())
            return earlier, scores_of(case.trials[: self.depth], metric)

        return MeanGap.of(metric, map(sides, self.cases), policy)

    @property
    def limit(self) -> float | None:
        """The `max-score-drop` that takes the default rule's place."""
        limits = self.draft.gate.max_score_drop
        return limits.get(self.metric, limits.get("*"))

    @property
    def is_unsettled(self) -> bool:
        """More tries of every case could show a drop against history, and none is proven yet."""
        gaps = (self.recent, self.slide, self.doubted)
        is_open = any(gap.is_large(SCREEN_SHARE) and gap.p <= SCREEN_P for gap in gaps)
        return self.limit is None and is_open and not any(gap.is_drop for gap in gaps)

    def by_history(self) -> Drop | None:
        if not self.known:
            return None
        if self.limit is not None:
            firsts = [([c.base.scores[self.metric]], [c.scores[self.metric]]) for c, _ in self.known
                      if c.base and self.metric in c.base.scores]  # fmt: skip
            gap = MeanGap.of(self.metric, firsts, self.draft.policy)
            return _drop("dropped" if gap.loss > self.limit + TOLERANCE else "held", "history", gap)
        if self.recent.is_drop:
            return _drop("dropped", "history", self.recent)
        if self.slide.is_drop:
            # A pull request is blamed for a slow decline only if it makes it worse.
            adds = self.draft.source.on_base_branch or self.last_run.is_beyond_chance
            return _drop("dropped" if adds else "doubtful", "anchor", self.slide)
        if self.doubted.is_drop:
            return _drop("doubtful", "doubted", self.doubted)
        leans = self.recent.is_large() and self.recent.p <= LEANING_P
        return _drop("doubtful" if leans else "held", "history", self.recent)

    @property
    def control_convicts(self) -> bool:
        gap = self.beside_control
        if self.limit is not None:
            return gap.loss > self.limit + TOLERANCE
        slid = max(self.slide.loss - self.last_run.loss, 0)
        return gap.loss > 0 and gap.loss + slid >= gap.least - TOLERANCE and gap.is_beyond_chance

    @property
    def wants_more_pairs(self) -> bool:
        return self.beside_control.is_large(SCREEN_SHARE / 2) and not self.control_convicts

    def finding(self) -> Drop | None:
        before, draft = self.by_history(), self.draft
        paired = sum(pairs.is_paired(case, draft.policy) for case in self.cases if case.control)
        if not paired or (before is None and paired < len(self.cases)):
            return before
        gap, held = self.beside_control, before is not None and before.outcome == "held"
        # A limit allows nothing for chance, so a few pairs must not get to break it.
        if self.control_convicts and not (held and self.limit is not None):
            return _drop("dropped", "control", gap)
        is_open = paired < len(self.cases) or gap.is_large(SCREEN_SHARE)
        if held or not draft.control_clears or (draft.sampling.exhausted and is_open):
            return before
        if self.limit is None and gap.is_large() and gap.p <= LEANING_P:
            return _drop("doubtful", "control", gap)
        return _drop("drifted" if before else "held", "control", gap)


def inquiries(cases: Sequence[CaseResult], draft: Draft) -> list[ScoreInquiry]:
    scored = [case for case in cases if case.scores and is_measured(case)]
    metrics = sorted({metric for case in scored for metric in case.scores})
    return [ScoreInquiry(m, [case for case in scored if m in case.scores], draft) for m in metrics]


def score_drops(cases: Sequence[CaseResult], draft: Draft) -> list[Drop]:
    # A case that regressed is named on its own, and proves nothing about the rest.
    others = {i.metric: i for i in inquiries([c for c in cases if c.change != "regressed"], draft)}
    chosen = (i if i.limit is not None else others.get(i.metric) for i in inquiries(cases, draft))
    return [drop for inquiry in chosen if inquiry and (drop := inquiry.finding())]


def _drop(outcome: DropOutcome, against: Reference, gap: MeanGap) -> Drop:
    return Drop(outcome, against, gap.metric, gap.base, gap.here, gap.least)
