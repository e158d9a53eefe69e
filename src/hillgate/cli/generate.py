import sys
from pathlib import Path

import click

from hillgate.cli.jobs import terminal_context
from hillgate.cli.shared import show, with_options
from hillgate.reports.terminal import stderr_lines
from hillgate.run.generate import generate
from hillgate.run.options import Settings
from hillgate.system.files import locked
from hillgate.system.text import one_line, plural

_MOST_ERRORS = 10
_FOR_SIMULATED_USERS = ("judge-url", "judge-model", "judge-timeout-seconds", "simulator-model")


@click.command()
@click.option("--output", required=True, type=Path, help="The traces file to write (JSON Lines).")
@with_options(
    *_FOR_SIMULATED_USERS,
    "--dataset",
    "prompt-template",
    "reference-check",
    "case",
    "tag",
    "shard",
    "agent",
    "metric-python",
    "repeats",
    "redact",
    "caps",
)
def command(settings: Settings, output: Path) -> None:
    """Run the agent and record its traces, to grade later.

    Exits 1 if the run was cut short or recorded no answer. Other errors are recorded, and count
    when the traces are graded.

    \b
    hillgate generate --dataset evals/cases.json --command "python agent.py" --output traces.jsonl
    """
    with (
        locked(output.parent, output.name, "choose another output"),
        terminal_context(settings) as context,
    ):
        generated = generate(settings, context, output)
    traces = [(case.id, trial.trace) for case in generated.cases for trial in case.trials]
    errors = [(id, trace.error) for id, trace in traces if trace.error]
    skipped = sum(not case.trials for case in generated.cases)
    lines = [f"✗ {one_line(id, 80)}: {one_line(error, 300)}" for id, error in errors[:_MOST_ERRORS]]
    lines += stderr_lines(generated.stderr)
    answers = len(traces) - len(errors)
    lines.append(
        f"Recorded {plural(answers, 'answer')}, {plural(len(errors), 'error')} and "
        f"{plural(skipped, 'skipped case')} in {output}"
    )
    if generated.stopped:
        lines.append(f"Stopped early ({generated.stopped}). Continue with --resume.")
    show("\n".join(lines))
    sys.exit(1 if generated.stopped or not answers else 0)
