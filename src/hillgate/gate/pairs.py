"""What a case's tries on the control show, beside those that ran here at the same time."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from hillgate.gate.draft import Draft
from hillgate.gate.evidence import PASSING, Aspect, Policy
from hillgate.gate.screening import split_tries
from hillgate.gate.statistics import Tally, drop_p
from hillgate.results import CaseResult

# Shared among the suspects.
PAIRS_ALPHA = 0.003
# Under this, a gap that proves nothing is still worth a person's look.
LEANING_P = 0.02
# Over this, more pairs are unlikely to show a gap.
HOPELESS_P = 0.4
FEWEST_PAIRS, AMPLE_PAIRS, MOST_PAIRS = 6, 12, 22
# A rare error is put down to the provider. Above this share, the control is at fault.
MOST_ERROR_SHARE = 0.1
# A side has fallen if it is under half of its history, or this unlikely against it.
FALLEN_P = 0.05

_SHOWN_BY_TRIES = {"errors", "does not work", "calls not seen"}


def pair_tally(case: CaseResult, aspect: Aspect, policy: Policy) -> Tally:
    _, beside = split_tries(case, policy)
    return Tally(*aspect.counts(case.control), *aspect.counts(beside))


def is_paired(case: CaseResult, policy: Policy) -> bool:
    return bool(case.control) and pair_count(pair_tally(case, PASSING, policy)) > 0


def pair_count(pairs: Tally) -> int:
    return min(pairs.base_tries, pairs.tries)


def convicts(pairs: Tally, suspects: int) -> bool:
    return drop_p(pairs) <= PAIRS_ALPHA / suspects


def is_level(pairs: Tally) -> bool:
    """The control did no better, or so little better that more pairs would be wasted."""
    ahead = pairs.base_good * pairs.tries > pairs.good * pairs.base_tries
    hopeless = not ahead or (pairs.good > 0 and drop_p(pairs) > HOPELESS_P)
    return hopeless and pair_count(pairs) >= FEWEST_PAIRS


def acquits(pairs: Tally, *, exhausted: bool) -> bool:
    """Given that they do not convict: neither errors nor the budget kept them from doing so."""
    return is_level(pairs) or pair_count(pairs) >= (AMPLE_PAIRS if exhausted else FEWEST_PAIRS)


def has_fallen(counts: Tally) -> bool:
    halved = 2 * counts.good * counts.base_tries < counts.base_good * counts.tries
    return halved or drop_p(counts) <= FALLEN_P


def works(cases: Sequence[CaseResult]) -> bool:
    """The control passed some case that also passes here, if only on a replay."""
    passing = (c for c in cases if c.control and any(t.status == "pass" for t in c.trials))
    return any(PASSING.counts(case.control)[0] for case in passing)


def examined(draft: Draft) -> Draft:
    """The draft, with the flaws that its control's own tries show."""
    if draft.control is None:
        return draft
    flaws = [flaw for flaw in draft.control.flaws if flaw not in _SHOWN_BY_TRIES]
    statuses = [trial.status for case in draft.cases for trial in case.control]
    if statuses.count("error") > MOST_ERROR_SHARE * len(statuses):
        flaws.append("errors")
    elif statuses and not works(draft.cases):
        flaws.append("does not work")
    # A control that makes no model call may just be forwarding to the pull request's agent.
    captures = [t.trace.capture for case in draft.cases for t in case.control if t.trace.capture]
    if captures and not any(capture.seen for capture in captures):
        flaws.append("calls not seen")
    return dataclasses.replace(draft, control=replace(draft.control, flaws=tuple(flaws)))
