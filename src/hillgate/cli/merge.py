from pathlib import Path

import click

from hillgate.cli.jobs import conclude, terminal_context
from hillgate.cli.progress import say
from hillgate.cli.shared import BASELINE_FLAGS, with_options
from hillgate.github.given_baseline import load_given_baseline
from hillgate.run.combine import merge
from hillgate.run.imported import load_or_import
from hillgate.run.options import Settings
from hillgate.run.outputs import inputs_of, lock_outputs, prepare_outputs
from hillgate.system.errors import HillgateError


@click.command()
@click.argument("results", nargs=-1, required=True, type=Path)
@with_options(*BASELINE_FLAGS, "gate", "output", "confidential")
def command(settings: Settings, results: tuple[Path, ...]) -> None:
    """Join the results of all shards, then compare and gate once.

    \b
    hillgate merge shard-*/results.json --out hillgate-results
    """
    click.get_current_context().with_resource(lock_outputs(settings.output))
    try:
        shards = {str(path): load_or_import(path) for path in results}
    finally:
        for line in prepare_outputs(settings, [*results, *inputs_of(settings)]):
            say(line)
    if len(shards) < len(results):
        raise HillgateError("A shard's file is repeated. Give each shard once.")
    baseline = load_given_baseline(settings)
    with terminal_context(settings) as context:
        outcome = merge(shards, settings, context, baseline)
    conclude(outcome, settings.output)
