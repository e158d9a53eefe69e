"""How audit, calibrate and models start and end at a terminal."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import click
import msgspec

from hillgate.cli.shared import show
from hillgate.github.given_baseline import inputs_of
from hillgate.reports.writeup import Writeup
from hillgate.run.options import Settings
from hillgate.run.outputs import lock_outputs
from hillgate.studies.writeups import as_json, clear_writeup, write_writeup

Found = TypeVar("Found", bound=msgspec.Struct)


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
        click.echo(as_json(found), nl=False)
