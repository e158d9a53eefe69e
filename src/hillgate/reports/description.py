"""A run, described once for the comment, the Markdown report, the page and the terminal."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from hillgate.reports import behaviour, bill, blame, control, model_calls, notices, overview
from hillgate.reports.blocks import Block, Causes, Notice, Section
from hillgate.reports.links import NO_LINKS, Links
from hillgate.reports.next_steps import next_steps
from hillgate.reports.what_broke import what_broke
from hillgate.reports.wording import urgent_cases
from hillgate.results import CaseResult, Run

# In reading order: what broke, the line that did it, and what else changed.
SECTIONS: tuple[Callable[[Run], Section], ...] = (
    overview.reasons,
    what_broke,
    blame.the_cause,
    behaviour.behaviour_that_changed,
    model_calls.changed_requests,
    notices.other_asks,
)


class Description(Struct, frozen=True):
    run: Run
    links: Links
    # The cases that are why the gate failed or asks for review, worst first.
    urgent: Sequence[CaseResult]
    heading: str
    totals: str
    # What even the shortest summary says. On a green run, no section holds it.
    news: Sequence[Notice]
    # None is empty. They include the one best next step.
    sections: Sequence[Section]
    other_steps: Sequence[Block]
    # What the run did not measure, or measured in an unusual way.
    remarks: Sequence[Notice]

    @property
    def example_ids(self) -> set[str]:
        """The case that stands for each cause in the sections."""
        blocks = (block for section in self.sections for block in section.blocks)
        return {cause.example.id for b in blocks if isinstance(b, Causes) for cause in b.items}


def describe(run: Run, links: Links = NO_LINKS) -> Description:
    urgent, news = urgent_cases(run), list(notices.alerts(run))
    steps = list(next_steps(run, urgent, links))
    sections = [section(run) for section in SECTIONS]
    if run.verdict != "pass":
        is_first = not any(section.blocks for section in sections)
        sections.append(Section("What to know" if is_first else "Also", news))
        news = []
    # Until the control is cured, what failed says little about this change.
    place = 0 if control.explains_nothing(run, urgent) else len(sections)
    sections.insert(place, Section("What to do", steps[:1]))
    return Description(
        run=run,
        links=links,
        urgent=urgent,
        heading=overview.heading(run),
        totals=f"{overview.totals_line(run)} {bill.sentence(run.cost)}".rstrip(),
        news=news,
        sections=[section for section in sections if section.blocks],
        other_steps=[*steps[1:], *behaviour.checks_to_add(run)],
        remarks=[*notices.remarks(run), *bill.by_part(run.cost)],
    )
