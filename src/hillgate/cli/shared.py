"""What the commands have in common: their options, and how they show an error."""

import functools
import inspect
import json
import os
import shlex
from collections.abc import Callable
from typing import Any

import click
import msgspec

from hillgate.run.options import OPTIONS
from hillgate.run.settings import load_settings, redactor_for, with_default_config
from hillgate.system import values
from hillgate.system.errors import HillgateError, explain
from hillgate.system.options import Option
from hillgate.system.text import log_safe

Command = Callable[..., None]

BASELINE_FLAGS = ("--baseline", "baseline-workflow", "suite", "as-baseline")
_REDACTOR = "hillgate.redactor"


def with_options(
    *names: str, needs_dataset: bool = True, takes_words: bool = True, reads_config: bool = False
) -> Callable[[Command], Command]:
    """Adds the named options or groups of options, and passes them on as `settings`.

    Where a group and an option share a name, `--name` picks the option alone. A command that
    takes a dataset and is given none reads the default config, unless it can do without.
    With `reads_config`, so does one that takes no dataset.
    """
    named = [
        option
        for option in OPTIONS.values()
        if option.where != "action"
        and {option.group, option.name, f"--{option.name}"} & {*names, "config"}
    ]

    def decorate(function: Command) -> Command:
        # A study has a max-calls of its own, in another unit.
        is_study = "max_calls" in inspect.signature(function).parameters
        chosen = [option for option in named if not (is_study and option.name == "max-calls")]
        unused = OPTIONS.keys() - {option.name for option in chosen}

        @functools.wraps(function)
        def with_settings(**arguments: Any) -> None:
            given = {option.name: arguments.pop(option.attribute) for option in chosen}
            given = {name: list(v) if isinstance(v, tuple) else v for name, v in given.items()}
            if words := arguments.pop("agent_words", ()):
                given["command"] = f"{given['command'] or ''} {shlex.join(words)}"
            lacks_dataset = "dataset" in given and not arguments.get("dataset_path")
            if reads_config or (needs_dataset and lacks_dataset):
                given = with_default_config(given)
            try:
                settings = load_settings(given, unused=unused)
                redactor = redactor_for(os.environ, settings)
            except HillgateError:
                if not arguments.get("estimate"):
                    _clear_named_outputs(given)
                raise
            click.get_current_context().meta[_REDACTOR] = redactor
            function(settings=settings, **arguments)

        command: Command = with_settings
        for option in reversed(chosen):
            command = _as_flag(option)(command)
        if takes_words and OPTIONS["command"] in chosen:
            words = click.argument("agent_words", nargs=-1, metavar="[-- AGENT COMMAND...]")
            command = words(command)
        return command

    return decorate


def parsed_by(parse: values.Parser) -> Any:
    def callback(_context: click.Context, _option: click.Parameter, value: str | None) -> Any:
        try:
            return parse(value) if value else None
        except ValueError as wanted:
            raise click.BadParameter(f"Give {wanted}.") from None

    return callback


def _clear_named_outputs(given: dict[str, Any]) -> None:
    """For when the settings as a whole cannot be read."""
    from hillgate.run.outputs import clear_outputs, lock_outputs

    names = [name for name, option in OPTIONS.items() if option.group == "output"]
    if all(name in given for name in names):
        output = load_settings({name: given[name] for name in names}).output
        with lock_outputs(output):
            clear_outputs(output, map(given.get, ("baseline", "dataset", "config")))


def _as_flag(option: Option) -> Callable[[Command], Command]:
    flag = f"--{option.name}"
    if option.is_switch:
        return click.option(f"{flag}/--no-{option.name}", default=None, help=option.help)
    default = f"  [default: {option.default}]" if option.default not in (None, ()) else ""
    help = option.help + default
    return click.option(flag, metavar=option.metavar, multiple=option.repeatable, help=help)


def show(text: str, *, err: bool = False) -> None:
    """Prints text that may quote a user or an agent."""
    click.echo(log_safe(text), err=err)


def show_json(document: Any) -> None:
    """ASCII only, and with the runner's `##[` spelt so that only a JSON reader sees it."""
    click.echo(json.dumps(msgspec.to_builtins(document), indent=2).replace("##[", r"##\u005b"))


def show_error(ctx: click.Context, error: Exception) -> None:
    redactor = ctx.meta.get(_REDACTOR) or redactor_for(os.environ)
    show(f"Error: {redactor.text(explain(error))}", err=True)
