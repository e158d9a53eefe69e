"""The pull-request comment, for a reviewer with ten seconds. What is not news is in the report."""

from collections.abc import Iterable, Iterator

from hillgate.reports import tables, wording
from hillgate.reports.blocks import Step
from hillgate.reports.description import Description
from hillgate.reports.inert import code, folded, id_list, joined, prose, titled
from hillgate.reports.markup import Room, baseline_line, case_table, markdown, sentence
from hillgate.results import CaseResult

MARKS = {"pass": "✅", "review": "⚠️", "fail": "❌"}

# Tried in turn, until the comment fits.
_ROOMS = (Room(200, 400), Room(50, 300), Room(15, 160), Room(2, 60, ids=2, in_full=1))
_ROWS_IN_VIEW = 10


def render_comment(described: Description, limit: int = 60_000) -> str:
    run = described.run
    suite = f" {code(run.source.suite, 60)}" if run.source.suite else ""
    heading = prose(described.heading[0].lower() + described.heading[1:])
    title = f"### {MARKS[run.verdict]} hillgate{suite} {heading}"
    # A row takes about this many bytes, so larger rooms are not worth trying.
    for room in (room for room in _ROOMS if room.rows * 250 <= limit):
        comment = joined([title, *_parts(described, room)]) + "\n"
        if len(comment.encode()) <= limit:
            return comment
    return f"{title}\n\nThe details were left out here; results.json has all.\n"


def _parts(described: Description, room: Room) -> Iterator[str]:
    run, links = described.run, described.links
    places = {**links.artifacts, **({"Workflow run": links.run} if links.run else {})}
    origin = [baseline_line(run, links)]
    origin += (f"[{name}]({url})" for name, url in places.items())
    # A green comment has three lines, so any news takes the baseline's.
    yield prose(described.totals, 900) + (" " if described.news else "<br>") + " · ".join(origin)
    yield " ".join(sentence(n, room.ids) + "." * bool(n.cases) for n in described.news)
    in_view = room._replace(rows=min(room.rows, _ROWS_IN_VIEW))
    sections = [titled(s.title, markdown(s.blocks, in_view)) for s in described.sections]
    details = _details(described, room)
    if run.verdict == "pass":
        titles = (section.title.lower() for section in described.sections)
        yield folded(", and ".join(["Details", *titles]), *sections, *details)
    else:
        steps = (step for step in described.other_steps if isinstance(step, Step))
        can_accept = any(step.label == "Accept" and step.command for step in steps)
        yield from sections
        yield folded("Details" + ", and how to accept an intended change" * can_accept, *details)


def _details(described: Description, room: Room) -> Iterator[str]:
    run, urgent = described.run, described.urgent
    rows = room._replace(width=room.width // 3)
    few = rows._replace(rows=max(room.rows // 4, 1))

    def listed(name: str, members: Iterable[CaseResult], room: Room = few) -> str:
        cases = wording.worst_first(members)
        return titled(f"{name} ({len(cases):,})", case_table(cases, run, room))

    steps = list(described.other_steps)
    if run.verdict == "pass" and run.source.reproduce:
        steps.append(Step("Reproduce", "Run this in your checkout.", run.source.reproduce))
    yield markdown([*steps, *described.remarks], room)
    examples = described.example_ids
    yield listed("The other failures", (case for case in urgent if case.id not in examples), rows)
    excused = [case for case in run.cases if case.excused and wording.has_fault(case)]
    yield listed("Accepted", (case for case in excused if case.excused == "accepted"))
    yield listed("Known failures", (case for case in excused if case.excused == "known failure"))
    told = {case.id for case in urgent}
    others = [case for case in run.cases if case.id not in told and not case.excused]
    yield listed("Failing on the base too, today", (c for c in others if c.change == "drifted"))
    yield listed("Flaky, not blocking", filter(wording.is_flaky, others))
    yield listed("Failing on the base too", filter(wording.fails_on_base_too, others))
    fixed = [case.id for case in others if case.change == "fixed"]
    yield titled(f"Fixed ({len(fixed):,})", id_list(fixed, few.rows))
    scores = tables.metrics(run), *tables.score_changes(run, run.metrics, few.rows)
    yield titled("Scores", markdown(scores, few))
