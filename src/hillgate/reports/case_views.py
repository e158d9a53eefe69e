"""Cases in Markdown: one in full beside the base, or many in a table."""

from collections.abc import Sequence

from hillgate.evals.grading.checks import subject_of
from hillgate.reports import tries, wording
from hillgate.reports.excerpts import differences
from hillgate.reports.inert import block, code, joined, prose, table
from hillgate.reports.tables import side_names
from hillgate.reports.themes.failures import base_replies
from hillgate.results import CaseResult, Run
from hillgate.results.model import Reply, Turn
from hillgate.system.text import figure, plural

_MOST_LINES = 4


def shown_base(case: CaseResult, run: Run) -> Sequence[Reply]:
    """Nothing, where either side withheld its answers."""
    is_stored = not (case.evidence and case.evidence.by_control)
    is_withheld = is_stored and run.comparison and run.comparison.source.confidential
    return () if is_withheld or run.source.confidential else base_replies(case)


def in_full(case: CaseResult, run: Run, width: int) -> str:
    lines = wording.problems(case)
    facts = [f"- ✗ {prose(line, width)}" for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        facts.append(f"- and {plural(len(lines) - _MOST_LINES, 'more check')}")
    if not run.source.confidential:
        facts.append(f"- Prompt: {code(_turns(case)[_turn(case)].prompt, width)}")
        if stops := [r.stop_reason for r in case.shown_trial.trace.replies if r.stop_reason]:
            facts.append(f"- Stopped early: {code(stops[0], 60)}")
        if files := wording.changed_files(case.shown_trial):
            facts.append(f"- Files: {code(files, width)}")
    if case.base and case.base.regraded:
        facts.append(f"- {wording.REGRADED}")
    missed = wording.faults(case.shown_trial)
    details = [c.detail for c in missed if subject_of(c.type) == "trajectory"]
    outputs = [c.detail[-width * 2 :] for c in missed if c.type == "command" and c.detail]
    about = filter(None, [wording.classification(case), tries.counts(case)])
    return joined(
        [
            " · ".join([f"**{code(case.id, 120)}**", *about]),
            "\n".join(facts),
            _side_by_side(case, run, width),
            *(block(detail, width * 2, "diff") for detail in details[:1] if detail),
            *map(block, outputs[:1]),
        ]
    )


def in_brief(cases: Sequence[CaseResult], most: int, width: int) -> str:
    """Each case's problem and tries."""
    shown = cases[:most]
    tallies = list(map(tries.by_side, shown))
    sides = [side for side in tries.SIDES if any(side in each for each in tallies)]
    rows = (
        [_name(case), prose(wording.problem(case), width), *(each.get(side, "") for side in sides)]
        for case, each in zip(shown, tallies, strict=True)
    )
    more = f"And {plural(len(cases) - most, 'more case')}, below." * (len(cases) > most)
    return joined([table(["Case", "Problem", *map(str.capitalize, sides)], rows), more])


def in_rows(cases: Sequence[CaseResult], run: Run, most: int, width: int) -> str:
    """Each case's problem and answers, cut short."""
    has_base = run.comparison or any(case.control for case in cases)
    sides = [] if run.source.confidential else list(side_names(run))[not has_base :]
    rows = []
    for case in cases[:most]:
        lines = prose(wording.problem(case), width + 40), tries.counts(case)
        problem = "<br>".join(filter(None, lines))
        rows.append([code(case.id, 80), problem, *_answers(case, run, width)[2 - len(sides) :]])
    listing = table(["Case", "Problem", *sides], rows) if rows else ""
    return joined([listing, left_out(len(cases) - most, "case")])


def left_out(count: int, noun: str) -> str:
    return f"{plural(count, 'more ' + noun)} left out here; results.json has all." * (count > 0)


def _name(case: CaseResult) -> str:
    notes = [wording.classification(case), *["unconfirmed"] * tries.is_unconfirmed(case)]
    note = ", ".join(note for note in notes if note != "regression")
    return code(case.id, 80) + (f" ({note})" if note else "")


def _side_by_side(case: CaseResult, run: Run, width: int) -> str:
    rows = []
    if case.shown_trial.trace.replies and not run.source.confidential:
        rows.append(["Answer", *_answers(case, run, width)])
        calls = [None if reply is None else wording.tool_calls(reply) for reply in _pair(case, run)]
        if any(calls):
            texts = differences(*(", ".join(side or ()) for side in calls), width)
            cells = (code(text, width) if text else "*none*" for text in texts)
            known = zip(calls, cells, strict=True)
            rows.append(["Tool calls", *("n/a" if side is None else cell for side, cell in known)])
        rows += _changed_result(*_pair(case, run), width)
        routes = [reply and reply.route for reply in _pair(case, run)]
        if routes[1] is not None:
            rows.append(["Route", *("n/a" if r is None else code(str(r), 80) for r in routes)])
    missed = [check.metric for check in wording.faults(case.shown_trial)]
    at_fault = [name for name in case.scores if name in (*missed, *wording.score_moves(case))]
    for metric in at_fault[:_MOST_LINES]:
        before = case.base.scores.get(metric) if case.base else None
        rows.append([prose(metric, 60), figure(before), figure(case.scores[metric])])
    lines = [["", *side_names(run)], *rows]
    header, *body = (
        lines if case.base or base_replies(case) else [[label, here] for label, _, here in lines]
    )
    return table(header, body) if body else ""


def _changed_result(base: Reply | None, here: Reply | None, width: int) -> list[list[str]]:
    """The first call that both sides made alike and that returned something else."""
    for old, new in zip(
        (base and base.tool_calls) or (), (here and here.tool_calls) or (), strict=False
    ):
        results = [wording.as_text(call.result) for call in (old, new) if call.result is not None]
        if (old.name, old.args) == (new.name, new.args) and len(set(results)) == 2:
            cells = (code(text, width) for text in differences(results[0], results[1], width))
            return [[f"Result of {code(new.name, 60)}", *cells]]
    return []


def _answers(case: CaseResult, run: Run, width: int) -> list[str]:
    base, here = _pair(case, run)
    if base and here and base.output == here.output:
        return [code(base.output, width), "*the same*"]
    if base and here:
        return [code(text, width) for text in differences(base.output, here.output, width)]
    is_withheld = run.comparison and run.comparison.source.confidential
    missing = "*withheld*" if is_withheld else "*no answer*", "*no answer*"
    sides = zip((base, here), missing, strict=True)
    return [code(reply.output, width) if reply else note for reply, note in sides]


def _pair(case: CaseResult, run: Run) -> tuple[Reply | None, Reply | None]:
    """The base's reply and this run's, at the turn that went wrong."""
    sides = shown_base(case, run), case.shown_trial.trace.replies
    base, here = (side[min(_turn(case), len(side) - 1)] if side else None for side in sides)
    return base, here


def _turns(case: CaseResult) -> tuple[Turn, ...]:
    return case.case.played(case.shown_trial.trace.replies).turns


def _turn(case: CaseResult) -> int:
    missed, last = wording.faults(case.shown_trial), len(_turns(case)) - 1
    return min(missed[0].turn, last) if missed else last
