"""What to do about a verdict, in plain text that every report shows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hillgate.reports import accepting, commands, control
from hillgate.reports.links import NO_LINKS, Links
from hillgate.reports.overview import fallen_metrics, themes_among
from hillgate.reports.remedies import remedy
from hillgate.reports.themes.causes import SCORE_REMEDY
from hillgate.results import CaseResult, Run


class NextStep(NamedTuple):
    label: str
    text: str
    command: str = ""
    # A link's words and address. The address comes from `Links`, never from a results file.
    link: tuple[str, str] | None = None
    # Words in the text that Markdown shows as code.
    name: str = ""


def next_steps(
    run: Run, urgent: Sequence[CaseResult], links: Links = NO_LINKS
) -> Iterator[NextStep]:
    """`urgent` are the cases that need action, worst first."""
    if run.verdict == "pass":
        return
    if urgent:
        themes = themes_among(run, urgent)
        yield NextStep("Fix", themes[0].remedy if themes else remedy(urgent[0]))
    elif fallen_metrics(run):
        yield NextStep("Fix", SCORE_REMEDY)
    # What a base-branch run found is in the baseline that it stores.
    if not run.source.on_base_branch:
        yield NextStep("Accept", *accepting.how_to_accept(run, links))
    if (urgent or run.verdict == "fail") and (command := commands.reproduce(run, urgent)):
        yield NextStep("Reproduce", "Run this in your checkout.", command)
    if control.could_be_drift(run):
        yield NextStep(
            "Rule out drift",
            "The model may have changed since the base ran, so drift is possible. Set "
            "control: auto to run the base again beside this change.",
            name="control: auto",
        )
    unmet = {rule.name for rule in run.rules if rule.outcome == "not met"}
    if "failing-without-baseline" in unmet and run.source.agent and not run.control:
        yield NextStep(
            "Compare",
            "Set control to the base branch, or to auto in the Action. The base then runs beside "
            "this run, and only what it still passes counts.",
        )
