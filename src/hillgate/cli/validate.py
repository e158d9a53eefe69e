import os

import click

from hillgate.cli.shared import show, with_options
from hillgate.evals.grading.metric_config import words_in_metrics
from hillgate.reports.terminal import gap_line
from hillgate.results.storable import Recorder
from hillgate.run.options import Settings
from hillgate.run.selection import open_dataset
from hillgate.run.settings import redactor_for
from hillgate.run.stages import find_gaps, warnings_for
from hillgate.system.text import plural


@click.command()
@click.argument("dataset_path", required=False, metavar="[PATH]")
@with_options("--dataset", "prompt-template", "reference-check", "metrics", "redact")
def command(settings: Settings, dataset_path: str | None) -> None:
    """Check a dataset, and warn of what it leaves unmeasured.

    \b
    hillgate validate evals/cases.json
    """
    dataset = open_dataset(settings, None, dataset_path)
    recorder = Recorder(redactor_for(os.environ, settings))
    results, with_secrets = recorder.blank_results(dataset.cases)
    name = recorder.text(dataset.path)
    show(f"{name} is valid: {dataset.format}, {plural(len(results), 'case')}")
    scored = bool(settings.grading.metrics)
    gaps = find_gaps(results, with_secrets, words_in_metrics(settings), scored=scored)
    for gap in warnings_for(results, dataset, recorder) + gaps:
        show(gap_line(gap))
