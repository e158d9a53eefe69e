"""An audit's findings in words: the prompt line by line, like a coverage report."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from hillgate.reports.blocks import (
    Block,
    Bullets,
    Cell,
    Mark,
    Notice,
    Quotes,
    Section,
    Step,
    Table,
    Tone,
    Verbatim,
)
from hillgate.reports.terminal import section_lines, some_ids, table_lines
from hillgate.reports.writeup import Writeup
from hillgate.studies.audit.findings import AuditFindings, MutantResult
from hillgate.studies.audit.mutants import DRAFTED, Kind
from hillgate.studies.audit.search import MutantOutcome
from hillgate.system.text import one_line, percent, plural

_TONES: dict[MutantOutcome, Tone] = {
    "caught": "pass",
    "missed": "fail",
    "inert": "review",
    "untested": "plain",
}
_MEANINGS: dict[MutantOutcome, str] = {
    "caught": "The gate would fail. The search stopped there, so other cases may guard it too.",
    "missed": "Answers or tool calls changed, and the gate would not fail. Write a check.",
    "inert": "No change was seen. No case exercises it, or the model seldom needs it.",
    "untested": "The audit was stopped, or met errors or cached answers, before it could tell.",
}
_STOPS = {
    "budget": "This is partial, because max-calls or max-usd was spent.",
    "interrupted": "This is partial, because the audit was interrupted.",
    "errors": "This is partial, because some tries ended in errors or were cached copies.",
}
_DONE: dict[Kind, str] = {
    "drop line": "dropped",
    "drop section": "dropped with its section",
    "drop tool": "dropped",
    "empty result": "made to return nothing",
}
_MOST_IDS = 5


def describe(found: AuditFindings) -> Writeup:
    tone: Tone = "pass" if found.caught_share == 1 else "review"
    meanings = [(Mark(outcome, _TONES[outcome]), meaning) for outcome, meaning in _MEANINGS.items()]
    return Writeup(
        command="audit",
        tone="fail" if found.falls_short else tone,
        headline=_headline(found),
        subject=f"{plural(found.case_count, 'case')}, {plural(found.agent_calls, 'agent call')}.",
        sections=[
            Section("Take note", _notes(found)),
            Section("The prompt", [_prompt_table(found)] if found.lines else []),
            Section("Tools", list(_tool_table(found))),
            Section("Checks to write", list(_checks_to_write(found))),
            Section("Cases to write", list(_cases_to_write(found))),
            Section("What to do", list(_drafting(found))),
            Section("What the outcomes mean", [Table(["Outcome", "Meaning"], meanings)]),
        ],
    )


def render_summary(found: AuditFindings, paths: Sequence[Path]) -> str:
    lines = []
    for table in [_prompt_table(found)] * bool(found.lines) + list(_tool_table(found)):
        lines += [*table_lines(table), ""]
    if steps := list(_drafting(found)):
        lines += [*section_lines(Section("What to do", steps)), ""]
    lines += [f"! {note}" for note in _notes(found)]
    lines.append(f"{_headline(found)} {plural(found.agent_calls, 'agent call')}.")
    return "\n".join([*lines, f"Wrote {', '.join(map(str, paths))}"])


def _headline(found: AuditFindings) -> str:
    if not found.mutants:
        return "No mutant was tried."
    rest = [
        f"{found.count(outcome)} {outcome}" for outcome in list(_TONES)[1:] if found.count(outcome)
    ]
    said = f"Caught {found.count('caught')} of {plural(len(found.mutants), 'mutant')}"
    said += f" ({percent(found.caught_share)})"
    if found.falls_short:
        said += f", below min-caught of {percent(found.min_caught)}"
    return f"{said}; {', '.join(rest)}." if rest else f"{said}."


def _notes(found: AuditFindings) -> list[str]:
    return [*([_STOPS[found.stopped]] if found.stopped else []), *found.warnings]


def _prompt_table(found: AuditFindings) -> Table:
    rows: list[list[Cell]] = []
    for number, line in enumerate(found.lines, 1):
        if not line:
            continue
        own = [_cells(mutant) for mutant in found.mutants if mutant.line == number] or [[""] * 3]
        rows.append([str(number), Verbatim(line), *own[0]])
        rows += [["", "", *cells] for cells in own[1:]]
    return Table(["Line", "Text", "Mutant", "Outcome", "Cases"], rows)


def _tool_table(found: AuditFindings) -> Iterator[Table]:
    if rows := [[Verbatim(m.text), *_cells(m)] for m in found.mutants if m.line is None]:
        yield Table(["Tool", "Mutant", "Outcome", "Cases"], rows)


def _cells(mutant: MutantResult) -> list[Cell]:
    cases = some_ids(mutant.cases, _MOST_IDS)
    return [mutant.change, Mark(mutant.outcome, _TONES[mutant.outcome]), Verbatim(cases)]


def _checks_to_write(found: AuditFindings) -> Iterator[Block]:
    for mutant in (mutant for mutant in found.mutants if mutant.outcome == "missed"):
        example = mutant.example
        ids = [example.case] if example else mutant.cases
        yield Notice(
            f"{_broken(mutant)} The gate would pass, though the answer or the calls changed in", ids
        )
        if example is None:
            continue
        yield Quotes({"Asked": example.prompt, "Before": example.before, "After": example.after})
        if example.check:
            text = "Add this to the case's assertions. Every try before meets it, and none after."
            yield Step("Check", text, json.dumps(example.check, ensure_ascii=False))
        else:
            yield "Give the case a check that the answer before meets, and the one after does not."


def _cases_to_write(found: AuditFindings) -> Iterator[Block]:
    if inert := [mutant for mutant in found.mutants if mutant.outcome == "inert"]:
        yield Bullets([Notice(f"{_broken(mutant)} Nothing changed.") for mutant in inert])
        yield "For each, add a case whose answer depends on it, or delete what is not needed."


def _drafting(found: AuditFindings) -> Iterator[Step]:
    """`draft` writes cases for what could be lost, and not for what could be reworded."""
    if any(m.kind in DRAFTED and m.outcome in ("missed", "inert") for m in found.mutants):
        text = "This has a model write and prove a case for each line or tool that none guards."
        yield Step("Draft", text, found.draft_command)


def _broken(mutant: MutantResult) -> str:
    """The rule in its own words, and what was done to it."""
    done = _DONE.get(mutant.kind, f"changed ({mutant.change})")
    if mutant.line is None:
        return f"The tool {mutant.text} was {done}."
    return f"Line {mutant.line}, “{one_line(mutant.text, 400)}”, was {done}."
