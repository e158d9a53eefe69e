"""The pull-request comment, for a reviewer with ten seconds."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hillgate.plumbing.text import plural
from hillgate.reports import overview, sections, wording
from hillgate.reports.case_views import in_full, in_rows
from hillgate.reports.inert import block, code, folded, id_list, joined, prose
from hillgate.reports.links import NO_LINKS, Links
from hillgate.results import CaseResult, Run, Theme

MARKS = {"pass": "✅", "review": "⚠️", "fail": "❌"}
# From this many cases on, what they share says more than any one of them.
MANY = 6


class Room(NamedTuple):
    in_full: int
    rows: int
    width: int


# Tried in turn, until the comment fits.
_ROOMS = (Room(5, 1000, 400), Room(5, 200, 400), Room(5, 50, 300), Room(3, 15, 160), Room(1, 2, 60))


def render_comment(run: Run, links: Links = NO_LINKS, limit: int = 60_000) -> str:
    urgent = wording.worst_first(case for case in run.cases if wording.needs_action(case, run))
    # A row takes about this many bytes, so larger rooms are not worth trying.
    for room in (room for room in _ROOMS if room.rows * 250 <= limit):
        comment = joined(_parts(run, urgent, links, room)) + "\n"
        if len(comment.encode()) <= limit:
            return comment
    return f"{title(run)}\n\nThe details were left out here; results.json has all.\n"


def title(run: Run) -> str:
    suite = f" {code(run.source.suite, 60)}" if run.source.suite else ""
    headline = overview.headline(run)
    return f"### {MARKS[run.verdict]} hillgate{suite} {prose(headline[0].lower() + headline[1:])}"


def _parts(run: Run, urgent: Sequence[CaseResult], links: Links, room: Room) -> Iterator[str]:
    yield title(run)
    yield f"{overview.totals_line(run)}<br>{sections.baseline_line(run, links)}"
    if run.verdict == "fail" and (moved := overview.movements(run)):
        yield f"**What moved:** {prose('; '.join(moved), 500)}."
    asks = sections.reviews(run, min(room.rows, 10))
    if run.verdict == "review":
        yield asks
    yield from _urgent(run, urgent, room)
    if run.verdict != "review" and asks:
        yield folded(f"⚠️ Also needs review ({len(run.reviews)})", asks)
    yield from _background(run, {case.id for case in urgent}, links, room)
    places = {**links.artifacts, **({"Workflow run": links.run} if links.run else {})}
    yield " · ".join(f"[{label}]({url})" for label, url in places.items())
    if run.source.reproduce:
        compare = " (add `--baseline` with the base's results to compare)" * bool(run.comparison)
        yield f"Reproduce locally{compare}:"
        yield block(run.source.reproduce, 2000, "sh")


def _urgent(run: Run, urgent: Sequence[CaseResult], room: Room) -> Iterator[str]:
    shown = room.in_full
    if len(urgent) >= MANY and (shared := _themes_among(run, urgent)):
        shown = min(shown, 3)
        yield sections.themes(shared, 5, 2)
    yield from (in_full(case, run, room.width) for case in urgent[:shown])
    if rest := urgent[shown:]:
        only_regressions = all(case.change == "regressed" for case in rest)
        noun = "more regression" if only_regressions else "more case"
        yield folded(plural(len(rest), noun), in_rows(rest, run, room.rows, room.width // 3))
    yield f"<sub>{note}</sub>" if (note := overview.unconfirmed_note(run)) else ""


def _themes_among(run: Run, cases: Sequence[CaseResult]) -> list[Theme]:
    """Leaves out the failures that the base had, which are not this change's doing."""
    ids = {case.id for case in cases}
    narrowed = (replace(t, cases=tuple(id for id in t.cases if id in ids)) for t in run.themes)
    return sorted((theme for theme in narrowed if theme.cases), key=lambda t: -len(t.cases))


def _background(run: Run, shown: set[str], links: Links, room: Room) -> Iterator[str]:
    most = max(room.rows // 5, 1)
    others = [case for case in run.cases if case.id not in shown]

    def fold(name: str, belongs: Callable[[CaseResult], bool]) -> str:
        cases = [case for case in others if belongs(case)]
        rows = in_rows(wording.worst_first(cases), run, most, room.width // 3) if cases else ""
        return rows and folded(f"{name} ({len(cases):,})", rows)

    yield fold("Flaky, not blocking", wording.is_flaky)
    yield fold("Failing on the base too", lambda c: c.status == "fail" and not wording.is_flaky(c))
    if fixed := [case.id for case in others if case.change == "fixed"]:
        yield folded(f"Fixed ({len(fixed):,})", id_list(fixed, most))
    if run.metrics:
        yield folded("Scores", sections.metrics(run, most), sections.score_changes(run, most))
    measures = sections.pass_rate(run), sections.routing(run, most), sections.cost(run)
    yield folded("Gate rules and measures", sections.rules(run, most), *measures)
    if trend := sections.trend(run, links):
        yield folded("Trend", trend)
    if run.gaps:
        yield folded(f"Coverage gaps ({len(run.gaps)})", sections.gaps(run, min(most, 10)))
