"""Checks that shards are all the parts of one run."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial

from hillgate.evals.grading.grader import BY_MODEL
from hillgate.results import Run
from hillgate.system.errors import HillgateError
from hillgate.system.text import plural

# What all shards of one run have in common.
_SHARED: dict[str, Callable[[Run], object]] = {
    "number of shards": lambda run: run.source.shard and run.source.shard[1],
    "dataset": lambda run: (run.source.dataset_hash, run.source.selection),
    "commit": lambda run: run.source.commit,
    "agent": lambda run: run.source.agent,
    "repeats": lambda run: (run.sampling.repeats, run.sampling.min_passes),
    "gate limits": lambda run: run.gate,
    "metrics": lambda run: run.judge.keys() - BY_MODEL,
    "as-baseline setting": lambda run: run.source.on_base_branch,
}


def require_one_whole_run(shards: Mapping[str, Run]) -> None:
    if not shards:
        raise HillgateError("There are no shards to merge. Run every shard first.")
    for name, run in shards.items():
        if run.source.shard is None:
            raise HillgateError(f"{name} is not a shard. Merge results that were run with shard.")
        if run.stopped == "interrupted":
            raise HillgateError(f"{name} was interrupted. Run that shard again.")
    for what, value_of in _SHARED.items():
        require_same(what, value_of, shards)
    for kind in {kind for run in shards.values() for kind in run.judge}:
        users = {name: run for name, run in shards.items() if kind in run.judge}
        require_same("judge", partial(_grader, kind), users)
    first = next(iter(shards.values())).source
    count = first.shard[1] if first.shard else 0
    seen = Counter(run.source.shard[0] for run in shards.values() if run.source.shard)
    if repeated := [index for index, times in seen.items() if times > 1]:
        raise HillgateError(f"Shard {repeated[0]}/{count} is repeated. Give each shard once.")
    if len(seen) < count:
        missing = next(index for index in range(1, count + 1) if index not in seen)
        raise HillgateError(
            f"Shard {missing}/{count} is missing ({len(seen)} of {count} are here). "
            "Run it, and merge them all."
        )
    ids = [case.id for run in shards.values() for case in run.cases]
    if not len(ids) == len(set(ids)) == first.case_count:
        raise HillgateError(
            f"The shards hold {plural(len(ids), 'case')}, {len(set(ids))} of them distinct, but "
            f"the run has {first.case_count}. Run the shards again with the same options."
        )


def _grader(kind: str, run: Run) -> object:
    return run.judge[kind]


def require_same(what: str, value_of: Callable[[Run], object], shards: Mapping[str, Run]) -> None:
    (first_name, first), *others = shards.items()
    for name, run in others:
        if value_of(run) != value_of(first):
            raise HillgateError(
                f"Mismatched shards: {name} and {first_name} differ in their {what}. "
                "Run all shards on one commit, with the same options."
            )
