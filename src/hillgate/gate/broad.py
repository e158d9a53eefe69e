"""Whether the suite as a whole passes less often, though no one case need have regressed."""

from collections.abc import Sequence

from hillgate.gate import pairs, statistics
from hillgate.gate.draft import Draft
from hillgate.gate.evidence import PASSING, Policy, comparable_history
from hillgate.gate.means import common_depth
from hillgate.gate.statistics import Tally
from hillgate.results import CaseResult, Drop, DropOutcome

BROAD_DROP_ALPHA = 0.004
JOINT_ALPHA = 0.001


def history_p(cases: Sequence[CaseResult], draft: Draft) -> float | None:
    """The chance of first tries this bad against history. With a control, a repeat counts too."""
    known = [(case, history) for case in cases if (history := comparable_history(case))]
    depth = draft.sampling.repeats
    if draft.has_control:
        depth = min(depth + 1, common_depth(case.trials for case, _ in known))
    tallies = [PASSING.tally(history, case.trials[:depth]) for case, history in known]
    return statistics.broad_drop_p(tallies) if tallies else None


def paired_tallies(cases: Sequence[CaseResult], policy: Policy) -> list[Tally]:
    return [pairs.pair_tally(c, PASSING, policy) for c in cases if pairs.is_paired(c, policy)]


def broad_drop(cases: Sequence[CaseResult], draft: Draft, chance: float | None) -> Drop | None:
    """`chance` is `history_p` of these cases."""
    policy = draft.policy
    # A case that regressed is named on its own, and proves nothing about the rest.
    tallies = paired_tallies([case for case in cases if case.change != "regressed"], policy)
    joint = statistics.broad_drop_p(tallies) if len(tallies) > 1 else 1
    if joint <= JOINT_ALPHA:
        return Drop("dropped", "control")
    if chance is None or chance > BROAD_DROP_ALPHA:
        return None if chance is None and not tallies else Drop("held", "history")
    cut_short = draft.sampling.exhausted and joint <= pairs.HOPELESS_P
    unpaired = history_p([case for case in cases if not pairs.is_paired(case, policy)], draft)
    rest_fell = unpaired is not None and unpaired <= BROAD_DROP_ALPHA
    if cut_short or not draft.control_clears or rest_fell:
        return Drop("dropped", "history")
    return Drop(_acquittal(cases, joint), "control")


def _acquittal(cases: Sequence[CaseResult], joint: float) -> DropOutcome:
    if joint <= pairs.LEANING_P:
        return "doubtful"
    there = (
        PASSING.tally(history, case.control)
        for case in cases
        if case.control and (history := comparable_history(case))
    )
    return "drifted" if statistics.broad_drop_p(there) <= pairs.FALLEN_P else "held"
