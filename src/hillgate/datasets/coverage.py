"""What a dataset leaves unmeasured."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from hillgate.datasets.drafts import snake_case
from hillgate.grading.checks import subject_of
from hillgate.model import Assertion, Case, Route, Turn
from hillgate.plumbing.text import plural
from hillgate.results import Gap

_encode = msgspec.json.Encoder(order="sorted").encode
_SOUNDS_LIKE_A_CHECK = re.compile(
    r"(expected|must|should)_[a-z_]{1,24}|answer|ideal|ground_truth|expectations|rubric|checks"
)


def coverage_gaps(cases: Sequence[Case], *, scored_by_config: bool) -> list[Gap]:
    unchecked = [] if scored_by_config else [*_unchecked(cases), *_unread_fields(cases)]
    return [*unchecked, *_routing(cases), *_duplicates(cases), *_nothing_critical(cases)]


def _unchecked(cases: Sequence[Case]) -> Iterator[Gap]:
    if ids := tuple(c.id for c in cases if not any(turn.assertions for turn in c.turns)):
        yield Gap(
            f"Nothing checks {plural(len(ids), 'case')}.",
            "Add assertions (exact_match compares the answer with expected), or score every "
            "case with a metric such as response_quality.",
            ids,
        )


def _unread_fields(cases: Sequence[Case]) -> Iterator[Gap]:
    keys = {key for case in cases for key in case.extra or ()}
    if unread := {key for key in keys if _SOUNDS_LIKE_A_CHECK.fullmatch(snake_case(key))}:
        names = ", ".join(sorted(set(map(snake_case, unread)))[:5])
        yield Gap(
            f"No check reads these fields of your own: {names}.",
            "If they say what the answer must be, move them to expected or to assertions.",
            tuple(case.id for case in cases if not unread.isdisjoint(case.extra or ())),
        )


def _routing(cases: Sequence[Case]) -> Iterator[Gap]:
    turns = (turn for case in cases for turn in case.turns)
    routes = {_route(a, turn) for turn in turns for a in turn.assertions if _is_route(a)}
    if routes == {False}:
        yield Gap(
            "No routing case is positive, so an agent that never triggers would pass.",
            "Add requests that should trigger, with expected_route: true.",
        )
    elif len(routes) == 1:
        yield Gap(
            "No routing case is negative, so an agent that always takes the route would pass.",
            "Add neighbouring requests whose expected_route is false, or another route.",
        )
    if ids := tuple(case.id for case in cases if any(map(_ignores_its_route, case.turns))):
        yield Gap(
            f"Nothing checks the expected_route of {plural(len(ids), 'case')}.",
            "Add an assertion of type route.",
            ids,
        )


def _is_route(assertion: Assertion) -> bool:
    return subject_of(assertion.type) == "route"


def _route(assertion: Assertion, turn: Turn) -> Route:
    route: Route = assertion.value if turn.expected_route is None else turn.expected_route
    return route


def _ignores_its_route(turn: Turn) -> bool:
    return turn.expected_route is not None and not any(map(_is_route, turn.assertions))


def _duplicates(cases: Sequence[Case]) -> Iterator[Gap]:
    askers = defaultdict(list)
    for case in cases:
        prompts = [" ".join(turn.prompt.casefold().split()) for turn in case.turns]
        context = (case.earlier or case.state) and _encode((case.earlier, case.state))
        askers[(context, *prompts)].append(case.id)
    if ids := tuple(id for group in askers.values() if len(group) > 1 for id in group):
        yield Gap(
            f"{plural(len(ids), 'case')} have a duplicate prompt, which counts more than once.",
            "Merge their assertions into one case, or vary the prompts.",
            ids,
        )


def _nothing_critical(cases: Sequence[Case]) -> Iterator[Gap]:
    severities = (a.severity for case in cases for turn in case.turns for a in turn.assertions)
    if cases and not any(case.critical for case in cases) and "critical" not in severities:
        yield Gap(
            "No case is critical, so any failure that reaches the base branch is tolerated.",
            "Mark the cases that must never fail with critical: true.",
        )
