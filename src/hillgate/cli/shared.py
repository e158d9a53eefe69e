"""What the commands have in common: options, the context of a local run, and its ending."""

import functools
import os
import shlex
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from hillgate.cli.progress import terminal_progress
from hillgate.errors import HillgateError
from hillgate.options import OPTIONS, Option, Settings
from hillgate.plumbing.text import log_safe
from hillgate.redaction import Redactor, secret_arguments
from hillgate.settings import load_settings

if TYPE_CHECKING:
    from hillgate.pipeline import Baseline, Context, Outcome
    from hillgate.results import Run

Command = Callable[..., None]

_REDACTOR = "hillgate.redactor"
_COLOURS = {"pass": "green", "review": "yellow", "fail": "red"}


def with_options(*names: str) -> Callable[[Command], Command]:
    """Adds the named options or groups of options, and passes them on as `settings`.

    Where a group and an option share a name, `--name` picks the option alone.
    """
    chosen = [
        option
        for option in OPTIONS.values()
        if option.where != "action"
        and {option.group, option.name, f"--{option.name}"} & {*names, "config"}
    ]

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def with_settings(**arguments: Any) -> None:
            given = {option.name: arguments.pop(option.attribute) for option in chosen}
            given = {name: list(v) if isinstance(v, tuple) else v for name, v in given.items()}
            if words := arguments.pop("agent_words", ()):
                given["command"] = f"{given['command'] or ''} {shlex.join(words)}"
            try:
                settings = load_settings(given)
                secrets = secret_arguments(settings.agent.command)
                redactor = Redactor(os.environ, settings.privacy.redact, secrets)
            except HillgateError:
                _clear_named_outputs(given)
                raise
            click.get_current_context().meta[_REDACTOR] = redactor
            function(settings=settings, **arguments)

        command: Command = with_settings
        for option in reversed(chosen):
            command = _as_flag(option)(command)
        if OPTIONS["command"] in chosen:
            words = click.argument("agent_words", nargs=-1, metavar="[-- AGENT COMMAND...]")
            command = words(command)
        return command

    return decorate


def _clear_named_outputs(given: dict[str, Any]) -> None:
    """For when the settings as a whole cannot be read."""
    from hillgate.outputs import clear_outputs

    names = [name for name, option in OPTIONS.items() if option.group == "output"]
    if all(name in given for name in names):
        clear_outputs(load_settings({name: given[name] for name in names}).output)


def _as_flag(option: Option) -> Callable[[Command], Command]:
    flag = f"--{option.name}"
    if option.is_switch:
        return click.option(f"{flag}/--no-{option.name}", default=None, help=option.help)
    default = f"  [default: {option.default}]" if option.default not in (None, ()) else ""
    help = option.help + default
    return click.option(flag, metavar=option.metavar, multiple=option.repeatable, help=help)


@contextmanager
def local_context(settings: Settings) -> Iterator["Context"]:
    from hillgate.pipeline import Context, stop_on_signals
    from hillgate.plumbing.checkout import current_checkout

    stop = threading.Event()
    redactor = Redactor(os.environ, settings.privacy.redact)
    commit, branch = current_checkout()
    with stop_on_signals(stop), terminal_progress() as progress:
        yield Context(dict(os.environ), redactor, "local", commit, branch, progress, stop)


def load_given_baseline(settings: Settings) -> "Baseline":
    from hillgate.outputs import last_results, output_paths
    from hillgate.pipeline import Baseline
    from hillgate.storage import load_baseline, results_file

    if not settings.baseline.baseline:
        return Baseline()
    path = results_file(Path(settings.baseline.baseline))
    if path.resolve() == output_paths(settings.output).results.resolve():
        path = last_results(settings.output)
    return Baseline(load_baseline(path))


def conclude(outcome: "Outcome", settings: Settings) -> NoReturn:
    """Writes the files, prints the summary and exits with the gate's status."""
    from hillgate.outputs import write_outputs
    from hillgate.regression.gate import exit_status
    from hillgate.reports.terminal import render_summary

    paths = write_outputs(outcome, settings.output)
    show_summary(render_summary(outcome.run, paths, outcome.stderr), outcome.run)
    if outcome.run.stopped and not settings.baseline.archive:
        click.echo("To keep the finished cases, repeat the run or generate command with --resume.")
    sys.exit(exit_status(outcome.run))


def show_summary(summary: str, run: "Run") -> None:
    from hillgate.reports.overview import headline

    verdict = headline(run).partition(":")[0] + ":"
    for line in summary.split("\n"):
        if line.startswith(verdict):
            line = click.style(line, fg=_COLOURS[run.verdict], bold=True)
        elif line.startswith(("✗", "!")):
            line = click.style(line, fg="red" if line[0] == "✗" else "yellow")
        click.echo(line)


def show_error(ctx: click.Context, error: Exception) -> None:
    import traceback

    message = str(error)
    if not isinstance(error, HillgateError | OSError):
        details = "".join(traceback.format_exception(error))
        message = f"hillgate has a bug. Please report it.\n{details}"
    redactor = ctx.meta.get(_REDACTOR) or Redactor(os.environ)
    click.echo(log_safe(f"Error: {redactor.text(message)}"), err=True)
