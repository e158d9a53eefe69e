"""Checks that may have passed without measuring anything, as only the answers can show."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from hillgate.grading.checks import assertions_in, subject_of
from hillgate.grading.declaration import listed
from hillgate.grading.triggers import has_triggered, route_said
from hillgate.plumbing.text import one_line, plural
from hillgate.regression.confusion import route_key
from hillgate.results import CaseResult, Gap

_NEAR = 0.85
_MOST_NAMED = 3


def with_doubts(gaps: Sequence[Gap], cases: Sequence[CaseResult], *, quoting: bool) -> list[Gap]:
    """Each doubt takes the place of its like from an earlier look at some of these cases."""
    doubts = [*_near_misses(cases, quoting), *_unreadable_routes(cases)]
    return [*doubts, *(gap for gap in gaps if all(gap.remedy != d.remedy for d in doubts))]


def _near_misses(cases: Sequence[CaseResult], quoting: bool) -> Iterator[Gap]:
    banned = defaultdict(list)
    for case in cases:
        for assertion in assertions_in([case.case]):
            if assertion.value and _bans_a_tool(subject_of(assertion.type), assertion.negated):
                for name in listed(assertion.value):
                    banned[name].append(case.id)
    replies = [reply for case in cases for trial in case.trials for reply in trial.trace.replies]
    replies += [reply for case in cases if case.base for reply in case.base.replies or ()]
    seen = {call.name for reply in replies for call in reply.tool_calls or ()}
    slips = {name: meant for name in banned if name not in seen and (meant := _meant(name, seen))}
    if slips:
        pairs = [f"'{one_line(a, 80)}' for '{one_line(b, 80)}'" for a, b in slips.items()]
        named = f": {', '.join(pairs[:_MOST_NAMED])}" if quoting else ""
        yield Gap(
            f"A forbidden tool's name looks like a slip for one that the agent calls{named}.",
            "Correct the name in tool_not_called, which passes whenever it is misspelt.",
            tuple(dict.fromkeys(id for name in slips for id in banned[name])),
        )


def _bans_a_tool(subject: str, negated: bool) -> bool:
    return subject == ("wanted_tool" if negated else "banned_tool")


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
