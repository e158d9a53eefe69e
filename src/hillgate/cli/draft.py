import sys
from pathlib import Path

import click

from hillgate.cli.jobs import terminal_context
from hillgate.cli.progress import say
from hillgate.cli.shared import show, with_options
from hillgate.cli.studies import max_calls_option, prompt_file_option
from hillgate.run.options import GROUPS, Settings
from hillgate.studies.draft.draft import DraftRequest, draft
from hillgate.studies.draft.findings import render_summary


@click.command()
@click.option(
    "--to",
    "file",
    required=True,
    type=Path,
    metavar="FILE",
    help="The YAML, JSON or JSON Lines file that gets the new cases, after any that it has.",
)
@prompt_file_option
@max_calls_option
@with_options(*GROUPS)
def command(
    settings: Settings, file: Path, prompt_file: Path | None, max_calls: int | None
) -> None:
    """Have a model write the missing cases, and prove them.

    A case is kept only if it passes today, and fails without the prompt line or tool that it
    guards. No dataset is needed. Unless sandboxed is set, every tool is stubbed.

    \b
    hillgate draft --to evals/drafted.yaml --judge-url https://api.openai.com/v1 --judge-model NAME
    """
    with terminal_context(settings) as context:
        found = draft(DraftRequest(file, prompt_file, max_calls), settings, context, say)
    show(render_summary(found, file))
    if found.error:
        raise found.error
    sys.exit(int(found.stopped == "interrupted"))
