import sys
from pathlib import Path

import click

from hillgate.cli.jobs import show_summary, terminal_context
from hillgate.cli.shared import show_json, with_options
from hillgate.gate.verdict import exit_status
from hillgate.reports.comparison import comparison_data, render_comparison
from hillgate.results.files import require_finished
from hillgate.run.combine import compare
from hillgate.run.imported import load_or_import
from hillgate.run.options import Settings
from hillgate.system.errors import HillgateError


@click.command()
@click.argument("base", type=Path)
@click.argument("candidate", type=Path)
@click.option("--json", "prints_json", is_flag=True, help="Print the comparison as JSON.")
@with_options("--dataset", "metrics", "gate", needs_dataset=False)
def command(settings: Settings, base: Path, candidate: Path, prints_json: bool) -> None:
    """Compare two results files case by case, and gate.

    Either may be a results file of Google Agents CLI. For those, --metrics picks the metrics to
    read, and --dataset turns the cases that it dropped into errors.

    \b
    hillgate compare main/results.json hillgate-results/results.json --max-score-drop 0.1
    """
    before = require_finished(load_or_import(base, settings), str(base))
    after = load_or_import(candidate, settings)
    for name in settings.given.get("metrics", ()):
        if name not in before.metrics | after.metrics:
            raise HillgateError(f"Neither file has a metric '{name}'. Check its spelling.")
    with terminal_context(settings) as context:
        run = compare(before, after, settings, context).run
    if prints_json:
        show_json(comparison_data(run))
    else:
        show_summary(render_comparison(run, str(candidate)), run)
    sys.exit(exit_status(run))
