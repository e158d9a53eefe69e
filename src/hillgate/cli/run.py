from dataclasses import replace
from pathlib import Path

import click

from hillgate.cli.shared import conclude, load_given_baseline, local_context, with_options
from hillgate.options import GROUPS, Settings
from hillgate.outputs import clear_outputs, last_results


@click.command()
@with_options(*GROUPS)
def command(settings: Settings) -> None:
    """Run the agent over a dataset, compare with a baseline, and gate.

    \b
    hillgate run --dataset evals/cases.json --command "python agent.py"
    hillgate run --config hillgate.yaml --baseline main/results.json
    """
    from hillgate import pipeline
    from hillgate.pipeline import archive
    from hillgate.pipeline.selection import with_failed_cases
    from hillgate.results import Role

    role: Role = "local"
    if folder := settings.baseline.archive:
        accepting = settings.baseline.as_baseline
        baseline = archive.find_baseline(Path(folder), accepting=accepting)
        role = "drift" if baseline.run and not accepting else "baseline"
        out = str(archive.next_folder(Path(folder)))
        settings = replace(settings, output=replace(settings.output, out=out))
    clear_outputs(settings.output)
    if not folder:
        baseline = load_given_baseline(settings)
    if settings.dataset.failed:
        settings = with_failed_cases(settings, last_results(settings.output))
    with local_context(settings) as context:
        outcome = pipeline.run(settings, replace(context, role=role), baseline)
    conclude(outcome, settings)
