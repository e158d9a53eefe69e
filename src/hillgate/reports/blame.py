"""The lines that caused a run's findings, and how to undo them, for every kind of report."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from hillgate.reports.blocks import Block, Code, Notice, Section, Step
from hillgate.reports.links import Links
from hillgate.results import CaseResult, Run
from hillgate.results.blame import PATCH_FILE, Blamed
from hillgate.system.text import plural, shorten

_MOST_CAUSES = 3
# Of each side of a hunk.
_MOST_LINES = 4
_WIDTH = 200


class Cause(NamedTuple):
    hunks: Sequence[Blamed]
    case_ids: Sequence[str]

    @property
    def proof(self) -> str:
        these = "this" if len(self.hunks) == 1 else f"these {len(self.hunks)}"
        is_one, passes = len(self.case_ids) == 1, self.hunks[0].restores_passing
        cases = "this case" if is_one else f"these {len(self.case_ids):,} cases"
        if passes:
            return f"With {these} undone, {cases} {'passes' if is_one else 'pass'} again"
        return f"With {these} undone, {cases} behave{'s' * is_one} as on the base again"


def causes(run: Run) -> list[Cause]:
    """The one with the most cases comes first."""
    grouped: dict[tuple[str, ...], list[Blamed]] = {}
    for hunk in run.blame:
        grouped.setdefault(hunk.case_ids, []).append(hunk)
    return [Cause(grouped[ids], ids) for ids in sorted(grouped, key=len, reverse=True)]


def title(run: Run) -> str:
    if not run.blame:
        return "The cause was not found"
    is_one = len(run.blame) == 1 and run.blame[0].start == run.blame[0].end
    if not all(hunk.start for hunk in run.blame):
        return "The change that did it"
    return "The line that did it" if is_one else "The lines that did it"


def place(hunk: Blamed) -> str:
    lines = f":{hunk.start}" + (f"-{hunk.end}" if hunk.end > hunk.start else "")
    return hunk.path + (lines if hunk.start and hunk.kind == "edited" else "")


def place_for_all(run: Run, cases: Sequence[CaseResult]) -> str:
    """Empty unless one hunk is the cause in each of the cases."""
    ids = {case.id for case in cases}
    hunks = [hunk for hunk in run.blame if not ids.isdisjoint(hunk.case_ids)]
    return place(hunks[0]) if len(hunks) == 1 and ids.issubset(hunks[0].case_ids) else ""


def _remark(hunk: Blamed) -> str:
    """What follows the place, if anything."""
    facts = [hunk.kind] * (hunk.kind != "edited") + ["dependencies"] * hunk.lists_dependencies
    return f" ({', '.join(facts)})" if facts else ""


def _excerpt(hunk: Blamed) -> str:
    lines, shown = hunk.diff.split("\n"), list[str]()
    for sign in "-+":
        side = [line for line in lines if line.startswith(sign)]
        shown += (shorten(line.replace("\r", " "), _WIDTH) for line in side[:_MOST_LINES])
        if len(side) > _MOST_LINES:
            shown.append(f"  … and {plural(len(side) - _MOST_LINES, 'more line')}")
    return "\n".join(shown)


def the_cause(run: Run) -> Section:
    blocks: list[Block] = []
    found = causes(run)
    for cause in found[:_MOST_CAUSES]:
        places = " and ".join(place(hunk) + _remark(hunk) for hunk in cause.hunks)
        blocks.append(Notice(f"{places} · {cause.proof}", cause.case_ids))
        blocks += (Code(_excerpt(hunk), "diff") for hunk in cause.hunks if hunk.diff)
    if more := found[_MOST_CAUSES:]:
        blocks.append(f"results.json has {plural(len(more), 'more cause')}.")
    return Section(title(run), [*blocks, *filter(None, [run.blame_note])])


def undo(run: Run, links: Links) -> Iterator[Step]:
    if run.revert is None:
        return
    named = {id for hunk in run.blame for id in hunk.case_ids}
    covered = named.intersection(run.revert.case_ids)
    part = "" if covered == named else f" for {len(covered):,} of these cases"
    text = f"{PATCH_FILE} takes out what did it{part}, and keeps the rest."
    if links.patch is None:
        text += " It is with the reports. Run this at the top of your clone."
        yield Step("Undo", text, f"git apply {PATCH_FILE}")
        return
    directory = PurePosixPath(run.revert.directory)
    # In a subfolder, git would silently skip the files that lie outside it.
    up = ["-C", "/".join([".."] * len(directory.parts))] if directory.parts else []
    yield Step("Undo", text, shlex.join(["git", *up, "apply", str(directory / links.patch)]))


def notes(case: CaseResult, run: Run) -> Iterator[str]:
    for hunk in run.blame:
        if case.id in hunk.case_ids:
            yield f"Caused by {place(hunk)}{_remark(hunk)}."
