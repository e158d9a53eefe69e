"""What a dataset leaves unmeasured."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

import msgspec

from hillgate.evals.datasets.drafts import snake_case
from hillgate.evals.grading.checks import services_for, subject_of, types_about
from hillgate.results.model import Assertion, Case, Gap, Route, Turn
from hillgate.system.documents import spelling
from hillgate.system.text import plural

_encode = msgspec.json.Encoder(order="sorted").encode
_SOUNDS_LIKE_A_CHECK = re.compile(
    r"(expected|must|should)_[a-z_]{1,24}|answer|ideal|ground_truth|expectations|rubrics?|checks"
    r"|asserts?|evaluators|reference_(topics|tool_calls)"
)
_SOUNDS_LIKE_A_SKIP = ("skip", "skipped", "xfail")
_ROUTE_TYPES = types_about("route")


def coverage_gaps(
    cases: Sequence[Case], *, scored_by_config: bool, metric_words: Collection[str] = ()
) -> list[Gap]:
    """`metric_words` are those in the config's metrics, which may name fields of the cases."""
    return [
        *([] if scored_by_config else _unchecked(cases)),
        *_unread_fields(cases, metric_words),
        *_idle_marks(cases),
        *_routing(cases),
        *([] if scored_by_config else _only_routed(cases)),
        *_duplicates(cases),
        *_nothing_critical(cases),
    ]


def may_be_watched(case: Case) -> bool:
    """It has no check, and nothing in it says what the answer must be."""
    has_reference = any(
        t.assertions or t.expected or t.expected_route is not None for t in case.turns
    )
    return not (has_reference or (case.extra and _unread(case, ())))


def _unchecked(cases: Sequence[Case]) -> Iterator[Gap]:
    checked = {case.id for case in cases for turn in case.turns if turn.assertions}
    if ids := tuple(case.id for case in cases if case.id not in checked):
        yield Gap(
            f"Nothing checks {plural(len(ids), 'case')}.",
            "Add assertions, set reference-check to compare each answer with its reference, or "
            "score every case with a metric such as response_quality.",
            ids,
        )


def _unread_fields(cases: Sequence[Case], metric_words: Collection[str]) -> Iterator[Gap]:
    unread = {c.id: names for c in cases if c.extra and (names := _unread(c, metric_words))}
    if unread:
        names = {name for names in unread.values() for name in names}
        yield Gap(
            f"No check reads these fields of your own: {', '.join(sorted(names)[:5])}.",
            "If they say what the answer must be, move them to expected or to assertions. For a "
            "reference, set reference-check.",
            tuple(unread),
            is_warning=True,
        )


def _unread(case: Case, metric_words: Collection[str]) -> set[str]:
    given = {key for key, value in (case.extra or {}).items() if value not in (None, "", [], {})}
    suspects = {key for key in given if _SOUNDS_LIKE_A_CHECK.fullmatch(snake_case(key))}
    if not (suspects or case.reference_field):
        return set()
    types = {assertion.type for turn in case.turns for assertion in turn.assertions}
    if case.reference_field:
        is_judged = "response_quality" in metric_words or "reference" in metric_words
        is_read = is_judged or not types.isdisjoint({"rubric", "exact_match"})
        suspects = (suspects | {case.reference_field}) - {case.reference_field if is_read else ""}
    if any(subject_of(kind) == "wanted_tool" for kind in types):
        suspects = {key for key in suspects if snake_case(key) != "expected_tools"}
    # Code is handed the whole case.
    has_code = any(service.runs_users_code for service in services_for([case]))
    return {snake_case(key) for key in suspects if key not in metric_words and not has_code}


def _idle_marks(cases: Sequence[Case]) -> Iterator[Gap]:
    marked = {
        case.id: snake_case(key)
        for case in cases
        for key, value in (case.extra or {}).items()
        if snake_case(key) in _SOUNDS_LIKE_A_SKIP and value and spelling.boolean(value) is not False
    }
    if marked:
        names = " and ".join(sorted(set(marked.values())))
        yield Gap(
            f"Marks such as {names} do nothing: a case that has one still runs and can block.",
            "To keep its failures from blocking, give it known_failure with a reason.",
            tuple(marked),
            is_warning=True,
        )


def _only_routed(cases: Sequence[Case]) -> Iterator[Gap]:
    def is_only_routed(turn: Turn) -> bool:
        return bool(turn.expected and turn.assertions) and all(map(_is_route, turn.assertions))

    if ids := _with_a_turn(cases, is_only_routed):
        yield Gap(
            f"Nothing checks the expected answer of {plural(len(ids), 'case')}, only the route.",
            "Add an assertion on the answer, or set reference-check.",
            ids,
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
    if ids := _with_a_turn(cases, _ignores_its_route):
        yield Gap(
            f"Nothing checks the expected_route of {plural(len(ids), 'case')}.",
            "Add an assertion of type route.",
            ids,
        )


def _with_a_turn(cases: Sequence[Case], is_such: Callable[[Turn], bool]) -> tuple[str, ...]:
    return tuple({case.id: None for case in cases for turn in case.turns if is_such(turn)})


def _is_route(assertion: Assertion) -> bool:
    return assertion.type in _ROUTE_TYPES


def _route(assertion: Assertion, turn: Turn) -> Route:
    route: Route = assertion.value if turn.expected_route is None else turn.expected_route
    return route


def _ignores_its_route(turn: Turn) -> bool:
    return turn.expected_route is not None and not any(map(_is_route, turn.assertions))


def _duplicates(cases: Sequence[Case]) -> Iterator[Gap]:
    askers = defaultdict(list)
    for case in cases:
        prompts = [" ".join(turn.prompt.casefold().split()) for turn in case.turns]
        given = case.earlier, case.state, case.simulated_user, case.workspace, case.stubs
        context = any(given) and _encode(given)
        question = (context, *prompts)
        askers[question].append(case.id)
    if ids := tuple(id for group in askers.values() if len(group) > 1 for id in group):
        yield Gap(
            f"{plural(len(ids), 'case')} have a duplicate prompt, which counts more than once.",
            "Merge their assertions into one case, or vary the prompts.",
            ids,
        )


def _nothing_critical(cases: Sequence[Case]) -> Iterator[Gap]:
    severities = {a.severity for case in cases for turn in case.turns for a in turn.assertions}
    if cases and not any(case.critical for case in cases) and "critical" not in severities:
        yield Gap(
            "No case is critical, so any failure that reaches the base branch is tolerated.",
            "Mark the cases that must never fail with critical: true.",
        )
