import sys
from pathlib import Path

import click

from hillgate.cli.jobs import terminal_context
from hillgate.cli.progress import say
from hillgate.cli.shared import parsed_by, with_options
from hillgate.cli.studies import begin, max_calls_option, prompt_file_option, publish
from hillgate.run.options import GROUPS, Settings
from hillgate.studies.audit import report
from hillgate.studies.audit.audit import AuditRequest, audit
from hillgate.system import values


@click.command()
@prompt_file_option
@click.option(
    "--min-caught",
    callback=parsed_by(values.rate),
    metavar="RATE",
    help="Exit 1 if a smaller share of all the mutants is caught, such as 0.6 or 60%.",
)
@max_calls_option
@click.option("--json", "prints_json", is_flag=True, help="Print the findings as JSON.")
@with_options(*GROUPS)
def command(
    settings: Settings,
    prompt_file: Path | None,
    min_caught: float | None,
    max_calls: int | None,
    prints_json: bool,
) -> None:
    """Find the prompt's lines, and the tools, that could be lost unnoticed.

    It breaks each in turn, and sees whether the gate would fail.

    \b
    hillgate audit --config hillgate.yaml --max-calls 600
    hillgate audit --config hillgate.yaml --prompt-file prompt.txt --min-caught 60%
    """
    begin("audit", settings, [prompt_file])
    with terminal_context(settings) as context:
        found = audit(AuditRequest(prompt_file, max_calls, min_caught), settings, context, say)
    publish(found, report.describe(found), report.render_summary, settings, prints_json)
    sys.exit(int(found.falls_short or found.stopped in ("interrupted", "errors")))
