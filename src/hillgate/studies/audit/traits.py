"""What an answer is like, so that the gate's test can say whether answers changed."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache

from hillgate.gate.aspects import Aspect
from hillgate.results.model import Trial
from hillgate.system.words import words

_LENGTHS = [int(8 * 1.5**step) for step in range(20)]


class UsualTrait(Aspect, frozen=True):
    """The try has a trait if most of the original's do, and lacks it if they do not."""

    trait: Hashable
    is_usual: bool

    def value(self, trial: Trial) -> bool:
        return (self.trait in _traits(trial)) == self.is_usual


def unusual_traits(trial: Trial, original: Sequence[Trial]) -> Iterator[UsualTrait]:
    """The traits in which this try differs from most of the original's."""
    counts = Counter(trait for one in original for trait in _traits(one))
    usual = {trait for trait, count in counts.items() if 2 * count > len(original)}
    return (UsualTrait(trait, trait in usual) for trait in usual ^ _traits(trial))


def conduct(trial: Trial) -> str:
    """All that the agent said and did. Tools' results are not its doing."""
    return json.dumps(
        [
            (r.output, [(call.name, call.args) for call in r.tool_calls or ()], r.route, r.state)
            for r in trial.trace.replies
        ],
        sort_keys=True,
    )


def _traits(trial: Trial) -> set[Hashable]:
    return _traits_of(conduct(trial))


@lru_cache(maxsize=1024)
def _traits_of(whole: str) -> set[Hashable]:
    traits: set[Hashable] = {("whole", whole)}
    for turn, (output, calls, route, state) in enumerate(json.loads(whole)):
        traits.update(words(output))
        traits.update(("longer than", n) for n in _LENGTHS if len(output) > n)
        traits.update(("call", name) for name, _ in calls)
        traits.update((name, json.dumps(args)) for name, args in calls)
        traits.add((turn, route, *(name for name, _ in calls)))
        traits.add(("state", json.dumps(state)))
    return traits
