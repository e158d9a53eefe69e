"""The pull-request comment, for a reviewer with ten seconds: what broke, why, and what to do."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hillgate.reports import model_calls, notices, overview, sections, tables, tries, wording
from hillgate.reports.case_views import in_brief, in_full, in_rows
from hillgate.reports.inert import block, code, folded, id_list, joined, prose, titled
from hillgate.reports.links import NO_LINKS, Links
from hillgate.reports.next_steps import next_steps
from hillgate.reports.notice import Notice
from hillgate.results import CaseResult, Run
from hillgate.system.text import plural

MARKS = {"pass": "✅", "review": "⚠️", "fail": "❌"}


class Room(NamedTuple):
    # Up to this many cases are shown in full. More become a table, with one as the example.
    in_full: int
    rows: int
    width: int


# Tried in turn, until the comment fits.
_ROOMS = (Room(2, 200, 400), Room(2, 50, 300), Room(2, 15, 160), Room(1, 2, 60))
_ROWS_IN_VIEW, _SCORES_IN_VIEW = 5, 3


def render_comment(run: Run, links: Links = NO_LINKS, limit: int = 60_000) -> str:
    urgent = wording.urgent_cases(run)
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
    places = {**links.artifacts, **({"Workflow run": links.run} if links.run else {})}
    origin = [sections.baseline_line(run, links), *(f"[{k}]({url})" for k, url in places.items())]
    yield title(run)
    totals, alerts = prose(overview.totals_line(run), 900), list(notices.alerts(run))
    changes = model_calls.request_diff(run, min(room.rows, 20), room.width)
    requests = titled("What changed in the requests to the model", changes)
    if run.verdict == "pass":
        # Three lines: any news takes the baseline's.
        yield totals + (" " if alerts else "<br>") + " · ".join(origin)
        yield sections.news(alerts, min(room.rows, 5))
        tolerated = in_rows(urgent, run, room.rows, room.width // 3)
        details = _details(run, urgent, links, room)
        summary = "Details" + ", and what changed in the requests to the model" * bool(requests)
        yield folded(summary, requests, titled("Failures within the limits", tolerated), *details)
        return
    yield f"{totals}<br>{' · '.join(origin)}"
    yield sections.notices(alerts, min(room.rows, 5))
    broke = titled(_blame(run, urgent), *_what_broke(run, urgent, room))
    asks = titled("What needs a look", sections.reviews(_asks(run), min(room.rows, 10)))
    story = broke, titled("Why", *_why(run, urgent, room)), requests
    yield from (asks, *story) if run.verdict == "review" else (*story, asks)
    yield titled("What to do", sections.steps(next_steps(run, urgent, links)))
    if len(urgent) > room.in_full:
        rows = in_rows(urgent, run, room.rows, room.width // 3)
        yield folded(f"All {len(urgent):,} cases, with their answers", rows)
    yield folded("Details", *_details(run, urgent, links, room))


def _asks(run: Run) -> list[Notice]:
    """What asks for review, unless the headline says all there is to say."""
    asks = notices.asks(run)
    if run.verdict == "review":
        is_said = len(asks) <= overview.MOST_CAUSES and not any(ask.cases for ask in asks)
        return [] if is_said else asks
    errors = {case.id for case in run.cases if case.status == "error"}
    return [ask for ask in asks if not (ask.cases and errors.issuperset(ask.cases))]


def _blame(run: Run, urgent: Sequence[CaseResult]) -> str:
    """Only a regression is known to be the change's doing."""
    if any(case.change != "regressed" for case in urgent):
        return "What failed"
    is_in_doubt = run.control and run.control.flaws
    is_ours = run.source.role == "pull_request" and not is_in_doubt
    return "What this pull request broke" if is_ours else "What broke"


def _what_broke(run: Run, urgent: Sequence[CaseResult], room: Room) -> Iterator[str]:
    if not urgent:
        fallen = overview.fallen_metrics(run)
        yield sections.score_changes(run, min(room.rows, _SCORES_IN_VIEW), fallen)
    elif len(urgent) > room.in_full:
        yield in_brief(urgent, min(room.rows, _ROWS_IN_VIEW), room.width // 3)
    else:
        yield from (in_full(case, run, room.width) for case in urgent)
    if any(map(tries.is_unconfirmed, urgent)):
        yield sections.notices(notices.unconfirmed(run), 0)


def _why(run: Run, urgent: Sequence[CaseResult], room: Room) -> Iterator[str]:
    themes = overview.themes_among(run, urgent)[: min(room.rows, 5)]
    causes = [
        f"- **{plural(len(t.cases), 'case')}:** {prose(t.name, 160)} ({id_list(t.cases, 3)})"
        for t in themes
    ]
    moves = overview.movements(run) if run.verdict == "fail" else []
    yield "\n".join([*causes, *(f"- {prose(line)}" for line in moves)])
    if len(urgent) > room.in_full:
        example = next(case for case in urgent if not themes or case.id in themes[0].cases)
        yield f"For example, {in_full(example, run, room.width)}"


def _details(run: Run, urgent: Sequence[CaseResult], links: Links, room: Room) -> Iterator[str]:
    most, shown = max(room.rows // 4, 1), {case.id for case in urgent}
    others = [case for case in run.cases if case.id not in shown and not case.excused]

    def listed(name: str, members: Iterable[CaseResult]) -> str:
        cases = wording.worst_first(members)
        return titled(f"{name} ({len(cases):,})", in_rows(cases, run, most, room.width // 3))

    yield sections.notices(notices.remarks(run), min(most, 10))
    excused = [case for case in run.cases if case.excused and wording.has_fault(case)]
    yield listed("Accepted", (case for case in excused if case.excused == "accepted"))
    yield listed("Known failures", (case for case in excused if case.excused == "known failure"))
    yield listed("Failing on the base too, today", (c for c in others if c.change == "drifted"))
    yield listed("Flaky, not blocking", filter(wording.is_flaky, others))
    yield listed("Failing on the base too", filter(wording.fails_on_base_too, others))
    fixed = [case.id for case in others if case.change == "fixed"]
    yield titled(f"Fixed ({len(fixed):,})", id_list(fixed, most))
    means = sections.figures(tables.metrics(run), most)
    yield titled("Scores", means, sections.score_changes(run, most, run.metrics))
    yield titled("By tag", sections.figures(tables.tags(run), most))
    yield titled("Gate rules", sections.rules(run, most), sections.pass_rate(run))
    yield titled("Routing", sections.figures(tables.routes(run), most + 1))
    yield titled("Latency and usage", sections.figures(tables.costs(run)))
    yield titled("Trend", sections.trend(run, links))
    yield titled("Coverage gaps", sections.gaps(run, min(most, 10)))
    if run.source.reproduce and not (run.verdict == "fail" or (urgent and run.verdict == "review")):
        yield titled("Run it yourself", block(run.source.reproduce, 2000, "sh"))
