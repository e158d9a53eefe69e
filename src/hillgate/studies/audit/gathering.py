"""Turns what is known of each mutant into its entry in the findings."""

import json
from collections.abc import Mapping, Sequence

from hillgate.reports.wording import tool_call
from hillgate.results.model import Trial
from hillgate.results.tries import samples
from hillgate.studies.audit.findings import Example, MutantResult
from hillgate.studies.audit.mutants import Mutant
from hillgate.studies.audit.next_steps import telling_check
from hillgate.studies.audit.search import MutantState
from hillgate.studies.audit.traits import conduct
from hillgate.system.text import one_line


def shown_lines(lines: Sequence[str], confidential: bool) -> list[str]:
    return [
        f"(line {n} withheld)" if confidential and line else line for n, line in enumerate(lines, 1)
    ]


def describe_mutants(
    states: Mapping[Mutant, MutantState],
    lines: Sequence[str],
    original: Mapping[str, Sequence[Trial]],
    confidential: bool,
) -> list[MutantResult]:
    shown, results = shown_lines(lines, confidential), []
    for mutant, state in states.items():
        line = None if mutant.is_of_tool else lines.index(mutant.text) + 1
        guards = state.regressed + state.errored if state.is_caught else []
        is_open = not (confidential or state.is_caught)
        results.append(
            MutantResult(
                text=shown[line - 1] if line else mutant.text,
                outcome=state.outcome,
                cases=guards or list(state.changed),
                kind=mutant.kind,
                change=mutant.kind if confidential else _change(mutant),
                line=line,
                example=_example(mutant, state, original) if is_open else None,
            )
        )
    return sorted(results, key=lambda result: (result.line is None, result.line or result.text))


def _change(mutant: Mutant) -> str:
    if mutant.rewrites:
        line, start, end, new = mutant.splices[0]
        return f"{line[start:end]} → {new}"
    return (
        f"drop “{one_line(mutant.subject, 60)}”" if mutant.kind == "drop sentence" else mutant.kind
    )


def _example(
    mutant: Mutant, state: MutantState, original: Mapping[str, Sequence[Trial]]
) -> Example | None:
    for id, tries in state.changed.items():
        if after := samples(tries):
            before = _usual(samples(original[id]))
            asked = "\n".join(reply.prompt or "" for reply in before.trace.replies)
            check = telling_check(mutant.subject, samples(original[id]), after)
            return Example(id, asked, told(before), told(_usual(after)), check)
    return None


def _usual(trials: Sequence[Trial]) -> Trial:
    conducts = list(map(conduct, trials))
    return trials[conducts.index(max(conducts, key=conducts.count))]


def told(trial: Trial) -> str:
    lines = []
    for reply in trial.trace.replies:
        lines += [f"[calls {tool_call(call)}]" for call in reply.tool_calls or ()]
        lines += [] if reply.route is None else [f"[route {reply.route}]"]
        lines.append(reply.output)
        lines += [f"[state {json.dumps(reply.state, ensure_ascii=False)}]"] * bool(reply.state)
    return "\n".join(lines)
