"""The command line. Each command is a module, loaded only when it is called."""

import importlib
from functools import partial
from typing import Any

import click

from hillgate import __version__
from hillgate.cli.help import format_options
from hillgate.system.collector import collect_rarely

COMMANDS = {
    "Start here": ("demo", "init"),
    "Check a change": ("run", "show", "analyze", "accept"),
    "Write cases": ("add", "draft", "validate"),
    "Study the evals and the agent": ("audit", "calibrate", "models", "optimize"),
    "Run in stages": ("generate", "grade", "compare", "merge"),
}


def _load(name: str) -> click.Command:
    command: click.Command = importlib.import_module(f"hillgate.cli.{name}").command
    command.name = name
    command.format_options = partial(format_options, command)  # type: ignore[method-assign]
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in COMMANDS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for title, names in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), _load(name).get_short_help_str(200)) for name in names]
                )

    def invoke(self, ctx: click.Context) -> Any:
        collect_rarely()
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        # Python's own exit status for a crash is 1, which would read as a verdict.
        except Exception as error:
            from hillgate.cli.shared import show_error

            show_error(ctx, error)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="hillgate", message="%(prog)s %(version)s")
def main() -> None:
    """Catch AI-agent regressions in pull requests.

    \b
    Exit status:
      0  the gate passed or asks for review
      1  the gate failed
      2  bad input or set-up, so there is no verdict

    New here? Try 'hillgate demo', then 'hillgate init'.
    """
