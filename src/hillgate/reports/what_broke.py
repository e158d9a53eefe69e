"""The cases that are why a run is not green: each cause once, with its cases and one example."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hillgate.reports import notices, overview, tables, wording
from hillgate.reports.blocks import Block, Causes, Notice, Section, SharedCause
from hillgate.reports.examples import example
from hillgate.results import CaseResult, Run, Theme
from hillgate.system.text import plural

_MOST_CAUSES = 6
_MOST_SCORES = 3


class Group(NamedTuple):
    theme: Theme | None
    # Worst first.
    cases: list[CaseResult]


def what_broke(run: Run) -> Section:
    urgent = wording.urgent_cases(run)
    if run.verdict == "pass":
        return Section("Failures within the limits", list(_causes(run, urgent)))
    blocks = list(_causes(run, urgent))
    if not urgent and (fallen := overview.fallen_metrics(run)):
        blocks += tables.score_changes(run, fallen, _MOST_SCORES)
    if any(case.evidence and case.evidence.unconfirmed for case in urgent):
        blocks += notices.unconfirmed(run)
    return Section(_title(run, urgent), [*blocks, *overview.movements(run) * bool(blocks)])


def by_cause(run: Run, cases: Sequence[CaseResult]) -> list[Group]:
    """Critical and large groups first, but no kind of failure waits behind all of another."""
    places = {id: place for place, theme in enumerate(run.themes) for id in theme.cases}
    found: dict[object, Group] = {}
    for case in cases:
        place = places.get(case.id)
        theme = None if place is None else run.themes[place]
        key = case.id if place is None else (place, wording.is_unexplained(case))
        found.setdefault(key, Group(theme, [])).cases.append(case)
    groups = sorted(found.values(), key=lambda g: (not g.cases[0].case.is_critical, -len(g.cases)))
    firsts = {group.cases[0].status: group for group in reversed(groups)}
    return sorted(groups, key=lambda group: firsts[group.cases[0].status] is not group)


def _causes(run: Run, urgent: Sequence[CaseResult]) -> Iterator[Block]:
    groups = by_cause(run, urgent)
    shown = [
        SharedCause(
            theme.name if theme and len(cases) > 1 else "",
            [case.id for case in cases],
            example(cases[0], run),
        )
        for theme, cases in groups[:_MOST_CAUSES]
    ]
    if shown:
        yield Causes(shown)
    if rest := [case.id for group in groups[_MOST_CAUSES:] for case in group.cases]:
        yield Notice(f"And {plural(len(rest), 'more case')}, with other causes", rest)


def _title(run: Run, urgent: Sequence[CaseResult]) -> str:
    """Only the control, or a replay, shows that a regression is the change's doing."""
    if any(case.change != "regressed" or wording.is_unexplained(case) for case in urgent):
        return "What failed"
    is_ours = run.source.role == "pull_request" and urgent and all(map(wording.is_proved, urgent))
    return "What this pull request broke" if is_ours else "What broke"
