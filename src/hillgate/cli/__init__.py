"""The command line. Each command is a module, loaded only when it is called."""

import atexit
import gc
import importlib
from typing import Any

import click

from hillgate import __version__

COMMANDS = (
    *("run", "generate", "grade", "compare", "merge", "accept"),
    *("analyze", "optimize", "audit", "calibrate", "models"),
    *("validate", "add", "draft", "init", "demo"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"hillgate.cli.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # A run makes a great many objects and almost no cycles, so looking for them is waste.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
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
