"""What changed where no check looks: each cause once, with its cases and one example."""

import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from hillgate.gate.change_rules import what_changed
from hillgate.gate.habits import was_compared
from hillgate.reports.blocks import (
    Block,
    Bullets,
    CaseIds,
    Cell,
    Code,
    Notice,
    Section,
    Table,
    Verbatim,
)
from hillgate.results import CaseResult, Run
from hillgate.results.habits import WITHHELD, Difference
from hillgate.results.storable import as_json
from hillgate.system.text import one_line, plural

_MOST_CAUSES = 6
_MOST_NOTES = 10
_MADE_UP_ID = re.compile(r"case-[0-9a-f]{10}")
# In the order in which they are shown. Facts and answers are told by their kind, and so is
# anything in a confidential run.
_KINDS = {
    "tool": "the tools called changed",
    "argument": "an argument changed",
    "form": "the answer's form changed",
    "fact": "a number or identifier changed",
    "answer": "the answer changed",
    "length": "the answers' length changed",
    "steps": "the number of tool calls changed",
    "tools": "the use of a tool changed",
    "refusals": "the share of refusals changed",
}


class Group(NamedTuple):
    # Of the first case.
    example: Difference
    cases: list[str]


def behaviour_that_changed(run: Run) -> Section:
    groups = _groups(run)
    rows = [_row(CaseIds(group.cases), group.example) for group in groups[:_MOST_CAUSES]]
    shifts = [one for one in run.differences if not one.accepted][:_MOST_CAUSES]
    rows += (_row("Across the suite", one) for one in shifts)
    blocks: list[Block] = [Table(["Cases", "Change", "Before", "After"], rows)] if rows else []
    if asked := _unnamed_prompts(run, {group.cases[0] for group in groups[:_MOST_CAUSES]}):
        blocks.append(Bullets(asked))
    if rest := list(dict.fromkeys(id for group in groups[_MOST_CAUSES:] for id in group.cases)):
        blocks.append(Notice(f"And other changes in {plural(len(rest), 'case')}", rest))
    if any(one.unconfirmed and not one.accepted for one in run.all_differences):
        blocks.append("What is unconfirmed lacked the re-runs to rule out noise. See max-reruns.")
    return Section("Behaviour that changed", blocks)


def _unnamed_prompts(run: Run, ids: Set[str]) -> list[Notice]:
    """An id that was made from the case's content tells a reader nothing."""
    unnamed = set() if run.source.confidential else set(filter(_MADE_UP_ID.match, ids))
    cases = (case for case in run.cases if case.id in unnamed)
    return [
        Notice(f"{case.id} asks “{one_line(case.case.turns[0].prompt, 120)}”", name=case.id)
        for case in cases
    ]


def checks_to_add(run: Run) -> Iterator[Block]:
    if groups := [group for group in _groups(run)[:_MOST_CAUSES] if group.example.check]:
        lines = (f"- {as_json(g.example.check)}  # {one_line(g.cases[0], 80)}" for g in groups)
        yield "To require the old behaviour, add to a case's assertions:"
        yield Code("\n".join(lines))


def news(run: Run) -> Iterator[Notice]:
    """A green comment folds the section away."""
    if run.verdict == "pass" and (changed := what_changed(run)):
        yield Notice(f"{changed.capitalize()}.")


def uncompared(run: Run) -> Iterator[Notice]:
    cases = () if run.source.on_base_branch else run.cases
    if ids := [case.id for case in cases if case.status == "watched" and not was_compared(case)]:
        yield Notice("Watched, but not compared until a base run has learned their habits", ids)


def notes(case: CaseResult) -> Iterator[str]:
    """For the page, beside the case's conversation and the base's."""
    for one in case.differences[:_MOST_NOTES]:
        is_all_said = one.before == WITHHELD or (one.kind == "tool" and one.check)
        sides = "" if is_all_said else f", from “{one.before}” to “{one.after}”"
        pin = f" To require the old behaviour: {as_json(one.check)}" if one.check else ""
        yield f"Behaviour changed{', accepted' * one.accepted}: {_told(one)}{sides}.{pin}"


def _groups(run: Run) -> list[Group]:
    found: dict[str, Group] = {}
    for case in run.cases:
        for one in case.differences:
            if one.accepted:
                continue
            cases = found.setdefault(_told(one), Group(one, [])).cases
            cases += [case.id] * (cases[-1:] != [case.id])
    return sorted(found.values(), key=lambda g: ([*_KINDS].index(g.example.kind), -len(g.cases)))


def _told(one: Difference) -> str:
    is_by_kind = one.kind in ("fact", "answer") or one.before == WITHHELD
    return (_KINDS[one.kind] if is_by_kind else one.cause) + " (unconfirmed)" * one.unconfirmed


def _row(where: Cell, one: Difference) -> list[Cell]:
    is_quoted = one.kind in ("argument", "fact", "answer") and one.before != WITHHELD
    sides = (one.before, one.after)
    shown = (Verbatim(side) if is_quoted and side != "missing" else side for side in sides)
    return [where, _told(one), *shown]
