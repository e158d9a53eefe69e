"""Joins what blame found in each shard."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillgate.results import Run
from hillgate.results.blame import Blamed, Revert


def with_shards_blame(run: Run, shards: Sequence[Run]) -> Run:
    """Only for the cases that the merged run holds against the change."""
    if run.verdict == "pass":
        return run
    standing = [
        case.id
        for case in run.cases
        if (case.change == "regressed" and not case.excused)
        or (run.on_change != "show" and not all(one.accepted for one in case.differences))
    ]
    causes: dict[tuple[Blamed, ...], set[str]] = {}
    reverts: dict[Revert, set[str]] = {}
    for shard in shards:
        for ids in dict.fromkeys(hunk.case_ids for hunk in shard.blame):
            hunks = (replace(hunk, case_ids=()) for hunk in shard.blame if hunk.case_ids == ids)
            causes.setdefault(tuple(hunks), set()).update(ids)
        if revert := shard.revert:
            reverts.setdefault(replace(revert, case_ids=()), set()).update(revert.case_ids)

    def among(ids: set[str]) -> tuple[str, ...]:
        return tuple(id for id in standing if id in ids)

    blame = [replace(h, case_ids=among(ids)) for c, ids in causes.items() if among(ids) for h in c]
    # No try was made with two shards' patches together.
    patches = [replace(each, case_ids=among(ids)) for each, ids in reverts.items() if among(ids)]
    revert = max(patches, key=lambda each: len(each.case_ids), default=None)
    if run.source.confidential:
        blame, revert = [replace(hunk, diff="", replacement=None) for hunk in blame], None
    note = " ".join(dict.fromkeys(filter(None, (shard.blame_note for shard in shards))))
    return replace(run, blame=blame, blame_note=note, revert=revert)
