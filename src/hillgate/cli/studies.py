"""What the studies' commands share: some options, and how they start and end."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import click
import msgspec

from hillgate.cli.shared import show, show_json
from hillgate.reports.writeup import Writeup
from hillgate.run.options import Settings
from hillgate.run.outputs import inputs_of, lock_outputs
from hillgate.studies.writeups import clear_writeup, write_writeup

Found = TypeVar("Found", bound=msgspec.Struct)

prompt_file_option = click.option(
    "--prompt-file",
    type=Path,
    metavar="PATH",
    help="The prompt, for an agent that reads it from the path in HILLGATE_PROMPT_FILE. It is "
    "never changed. Without this, the agent's requests to its model are edited.",
)
max_calls_option = click.option(
    "--max-calls",
    type=click.IntRange(1),
    metavar="N",
    help="The most agent calls in all, retries included.",
)


def begin(command: str, settings: Settings, inputs: Iterable[str | Path | None]) -> None:
    """`inputs` are the files that the command's own options name."""
    click.get_current_context().with_resource(lock_outputs(settings.output))
    clear_writeup(Path(settings.output.out), command, [*inputs, *inputs_of(settings)])


def publish(
    found: Found,
    writeup: Writeup,
    summary: Callable[[Found, Sequence[Path]], str],
    settings: Settings,
    prints_json: bool,
) -> None:
    paths = write_writeup(Path(settings.output.out), writeup, found)
    show(summary(found, paths), err=prints_json)
    if prints_json:
        show_json(found)
