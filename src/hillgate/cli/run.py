import click

from hillgate.cli.jobs import conclude, terminal_context
from hillgate.cli.local import output_for, run_locally
from hillgate.cli.shared import with_options
from hillgate.run.options import GROUPS, Settings
from hillgate.run.outputs import lock_outputs


@click.command()
@with_options(*GROUPS)
def command(settings: Settings) -> None:
    """Run the agent over a dataset, compare with a baseline, and gate.

    \b
    hillgate run --dataset evals/cases.json --command "python agent.py"
    hillgate run --config hillgate.yaml --baseline main/results.json
    """
    output = output_for(settings)
    click.get_current_context().with_resource(lock_outputs(output))
    with terminal_context(settings) as context:
        outcome = run_locally(settings, context, output)
    conclude(outcome, output, can_resume=not settings.baseline.archive)
