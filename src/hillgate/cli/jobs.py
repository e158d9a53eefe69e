"""How a job starts and ends at a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click
from msgspec.structs import replace

from hillgate.cli.local import local_context
from hillgate.cli.progress import terminal_progress
from hillgate.gate.verdict import exit_status
from hillgate.reports.overview import VERDICTS
from hillgate.reports.terminal import render_summary
from hillgate.results import Run
from hillgate.run.context import Context, Outcome, stop_on_signals
from hillgate.run.options import OutputOptions, Settings
from hillgate.run.outputs import write_outputs

_COLOURS = {"pass": "green", "review": "yellow", "fail": "red"}


@contextmanager
def terminal_context(settings: Settings) -> Iterator[Context]:
    context = local_context(settings)
    with stop_on_signals(context.stop), terminal_progress() as progress:
        yield replace(context, progress=progress)


def conclude(outcome: Outcome, output: OutputOptions, *, can_resume: bool = True) -> NoReturn:
    """Writes the files, prints the summary and exits with the gate's status."""
    paths, described = write_outputs(outcome, output)
    summary = render_summary(described, paths, outcome.stderr, output.out)
    show_summary(summary, outcome.run)
    # A confidential run has kept nothing, unless it was itself started with --resume.
    if outcome.run.stopped and can_resume and not outcome.run.source.confidential:
        click.echo("To keep the finished cases, repeat the run or generate command with --resume.")
    sys.exit(exit_status(outcome.run))


def show_summary(summary: str, run: Run) -> None:
    verdict = f"{VERDICTS[run.verdict]}:"
    for line in summary.split("\n"):
        if line.startswith(verdict):
            line = click.style(line, fg=_COLOURS[run.verdict], bold=True)
        elif line.lstrip().startswith("✗"):
            line = click.style(line, fg="red")
        click.echo(line)
