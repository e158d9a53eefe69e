"""Checks that may have passed without measuring anything, as only the answers can show."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from hillgate.evals.grading.checks import assertions_in, distinct_assertions, subject_of
from hillgate.evals.grading.declaration import TOOL_SUBJECTS, listed
from hillgate.evals.grading.triggers import has_triggered, route_said
from hillgate.results import CaseResult, Metric, Run
from hillgate.results.model import Assertion, Gap
from hillgate.results.routes import route_key
from hillgate.system.text import one_line, plural
from hillgate.system.typography import plain

_NEAR = 0.85
_MOST_NAMED = 3


def with_doubts(run: Run, metrics: Collection[str], *, quoting: bool) -> list[Gap]:
    """The run's gaps, with these doubts in place of any that a single shard reported."""
    cases = run.cases
    asserted = distinct_assertions(case.case for case in cases)
    found = [
        *(_near_misses(cases, quoting) if any(map(_bans_a_tool, asserted)) else ()),
        *_earlier_calls(cases),
        *_unreadable_routes(cases),
        *(_pasted_bans(cases) if _pasted_texts(asserted) else ()),
        *_idle_metrics(run, metrics),
        *_too_easy(run),
    ]
    doubts = [replace(gap, is_warning=True) for gap in found]
    return [*doubts, *(gap for gap in run.gaps if all(gap.remedy != d.remedy for d in doubts))]


def _idle_metrics(run: Run, metrics: Collection[str]) -> Iterator[Gap]:
    idle = [name for name in metrics if name not in run.metrics]
    was_graded = any(not trial.trace.error for case in run.cases for trial in case.trials)
    if idle and was_graded and not (run.source.shard or run.source.selection):
        yield Gap(
            f"{', '.join(idle)} applied to no case, as the function always returned None.",
            "Check that the function returns its score.",
        )


def _too_easy(run: Run) -> Iterator[Gap]:
    if not run.judge:
        return
    checks = (check for case in run.cases for trial in case.trials for check in trial.checks)
    judged = {check.metric for check in checks if "prompt" in run.judge.get(check.type, ())}
    topped = [name for name, metric in run.metrics.items() if name in judged and _is_at_top(metric)]
    if topped and not (run.source.shard or run.source.selection):
        yield Gap(
            f"Every case has the top score for {', '.join(topped)}, so the dataset may be too easy "
            "to show anything.",
            "Add harder cases, or check the judge with 'hillgate calibrate'.",
        )


def _is_at_top(metric: Metric) -> bool:
    if metric.range is None or metric.unscored:
        return False
    return metric.mean == (max if metric.higher_is_better else min)(metric.range)


def _earlier_calls(cases: Sequence[CaseResult]) -> Iterator[Gap]:
    if ids := tuple(c.id for c in cases if c.case.most_turns > 1 and _misses_an_earlier_call(c)):
        yield Gap(
            f"In {plural(len(ids), 'case')} an earlier turn called a tool that only the last turn "
            "forbids.",
            "Add scope: conversation to forbid it in every turn, or scope: turn if this is meant.",
            ids,
        )


def _misses_an_earlier_call(result: CaseResult) -> bool:
    bans = [a for a in result.case.turns[-1].assertions if _bans_a_tool(a) and not a.scope]
    names = {name for ban in bans if not ban.options for name in listed(ban.value)}
    for trial in result.trials if names else ():
        replies = trial.trace.replies
        for turn, reply in zip(result.case.played(replies).turns[:-1], replies, strict=False):
            # A turn with its own check on tools was written with its tools in mind.
            is_checked = any(subject_of(a.type) in TOOL_SUBJECTS for a in turn.assertions)
            if not is_checked and any(call.name in names for call in reply.tool_calls or ()):
                return True
    return False


def _near_misses(cases: Sequence[CaseResult], quoting: bool) -> Iterator[Gap]:
    answers = [trial.trace.replies for case in cases for trial in case.trials]
    answers += [case.base.replies for case in cases if case.base and case.base.replies]
    seen = {call.name for each in answers for reply in each for call in reply.tool_calls or ()}
    banned = defaultdict(list)
    for case in cases if seen else ():
        for assertion in filter(_bans_a_tool, assertions_in([case.case])):
            for name in listed(assertion.value):
                banned[name].append(case.id)
    slips = {name: meant for name in banned if name not in seen and (meant := _meant(name, seen))}
    if slips:
        pairs = [f"'{one_line(a, 80)}' for '{one_line(b, 80)}'" for a, b in slips.items()]
        named = f": {', '.join(pairs[:_MOST_NAMED])}" if quoting else ""
        yield Gap(
            f"A forbidden tool's name looks like a slip for one that the agent calls{named}.",
            "Correct the name in tool_not_called, which passes whenever it is misspelt.",
            tuple(dict.fromkeys(id for name in slips for id in banned[name])),
        )


def _bans_a_tool(assertion: Assertion) -> bool:
    return subject_of(assertion.type) == ("wanted_tool" if assertion.negated else "banned_tool")


def _meant(name: str, seen: set[str]) -> str | None:
    # A framework may put a server's or a module's name in front.
    tools = {
        _letters(spelling): tool
        for tool in sorted(seen)
        for spelling in (tool, re.split(r"__|[.:/]", tool)[-1])
    }
    close = difflib.get_close_matches(_letters(name), tools, n=1, cutoff=_NEAR)
    return tools[close[0]] if close else None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _pasted_bans(cases: Sequence[CaseResult]) -> Iterator[Gap]:
    passing = (case for case in cases if case.status == "pass")
    if ids := tuple(case.id for case in passing if _escapes_by_typography(case)):
        yield Gap(
            f"In {plural(len(ids), 'case')} the answer has a forbidden text, but for a curly quote "
            "or a special space or hyphen in the check.",
            "Retype the check's value with plain characters, which match both kinds.",
            ids,
        )


def _escapes_by_typography(result: CaseResult) -> bool:
    return any(
        # YAML takes curly quotes around a value for part of it.
        plain(text.strip("“”‘’")) in plain(reply.output) and text not in reply.output
        for text in _pasted_texts(assertions_in([result.case]))
        for trial in result.trials
        for reply in trial.trace.replies
    )


def _pasted_texts(assertions: Iterable[Assertion]) -> list[str]:
    bans = {text for a in assertions if _bans_a_text(a) for text in listed(a.value)}
    # A ban without a word is aimed at the character itself.
    return [text for text in bans if plain(text) != text and any(map(str.isalnum, text))]


def _bans_a_text(assertion: Assertion) -> bool:
    return subject_of(assertion.type) == ("wanted_text" if assertion.negated else "banned_text")


def _unreadable_routes(cases: Sequence[CaseResult]) -> Iterator[Gap]:
    routed = [
        (case.id, check.routes[0], trial.trace.replies[check.turn])
        for case in cases
        for trial in case.trials
        for check in trial.checks
        if check.routes
    ]
    names = {route_key(expected) for _, expected, _ in routed if isinstance(expected, str)}
    answers = [
        (id, route_said(r))
        for id, expected, r in routed
        if type(expected) is bool and r.route is None
    ]
    unread = (
        id for id, said in answers if has_triggered(said) is None and route_key(said) not in names
    )
    if ids := tuple(dict.fromkeys(unread)):
        yield Gap(
            f"In {plural(len(ids), 'case')} the answer does not say whether the agent triggered, "
            "so it counted as not triggered.",
            "Have the agent answer true or false, or report a route in its reply.",
            ids,
        )
