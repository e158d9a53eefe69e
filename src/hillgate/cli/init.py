import os

import click

from hillgate.cli.scaffold.plan import plan_scaffold
from hillgate.cli.shared import show, with_options
from hillgate.run.options import Settings
from hillgate.system.files import write_atomically


@click.command()
@with_options(
    "--dataset",
    "prompt-template",
    "reference-check",
    "command",
    "protocol",
    "agent-url",
    "agent-api",
    "agent-name",
    "agent-function",
    "agent-python",
    "agent-body",
    "agent-output",
    "agent-tool-calls",
    needs_dataset=False,
)
def command(settings: Settings) -> None:
    """Add a config and a workflow to this project. Overwrites nothing.

    It finds the agent, its dataset, its install command and its keys by reading the project, and
    runs none of its code. Flags override what it finds.

    \b
    hillgate init
    hillgate init --dataset evals/ --command "python agent.py"
    """
    scaffold = plan_scaffold(settings)
    for path, content in scaffold.files.items():
        if os.path.lexists(path):
            show(f"Kept {path} as it is")
        else:
            write_atomically(path, content)
            show(f"Wrote {path}")
    if scaffold.notes:
        show("\n" + "\n".join(scaffold.notes))
    show(f"\nNext: {scaffold.step}")
