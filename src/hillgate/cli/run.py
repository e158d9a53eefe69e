import click

from hillgate.cli.jobs import conclude, terminal_context
from hillgate.cli.local import output_for, run_locally
from hillgate.cli.shared import with_options
from hillgate.run.options import GROUPS, Settings
from hillgate.run.outputs import lock_outputs


@click.command()
@click.option(
    "--estimate", is_flag=True, help="Print the least and the likely cost, and call nothing."
)
@with_options(*GROUPS)
def command(settings: Settings, estimate: bool) -> None:
    """Run the agent over a dataset, compare with a baseline, and gate.

    \b
    hillgate run --dataset evals/cases.json --command "python agent.py"
    hillgate run --config hillgate.yaml --baseline main/results.json
    """
    if estimate:
        from hillgate.cli.estimate import render_estimate

        click.echo(render_estimate(settings))
        return
    output = output_for(settings)
    click.get_current_context().with_resource(lock_outputs(output))
    with terminal_context(settings) as context:
        outcome = run_locally(settings, context, output)
    conclude(outcome, output, can_resume=not settings.baseline.archive)
