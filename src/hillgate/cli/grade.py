from pathlib import Path

import click

from hillgate.cli.jobs import conclude, terminal_context
from hillgate.cli.progress import say
from hillgate.cli.shared import BASELINE_FLAGS, with_options
from hillgate.github.given_baseline import load_given_baseline
from hillgate.run.grade import grade
from hillgate.run.options import Settings
from hillgate.run.outputs import inputs_of, lock_outputs, prepare_outputs


@click.command()
@click.option("--traces", required=True, type=Path, help="From generate, or Google Agents CLI.")
@with_options(
    *("--dataset", "prompt-template", "reference-check"),
    *("timeout-seconds", "concurrency", "min-passes", "grading"),
    *(*BASELINE_FLAGS, "gate", "caps", "prices", "output", "privacy"),
    needs_dataset=False,
)
def command(settings: Settings, traces: Path) -> None:
    """Score recorded traces, compare with a baseline, and gate.

    With --dataset, its checks are used, and a case without a trace is an error.

    \b
    hillgate grade --traces traces.jsonl --config eval_config.yaml
    """
    click.get_current_context().with_resource(lock_outputs(settings.output))
    for line in prepare_outputs(settings, [traces, *inputs_of(settings)]):
        say(line)
    baseline = load_given_baseline(settings)
    with terminal_context(settings) as context:
        outcome = grade(settings, context, baseline, traces)
    conclude(outcome, settings.output)
