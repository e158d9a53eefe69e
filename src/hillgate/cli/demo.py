import contextlib
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from hillgate.cli.jobs import show_summary, terminal_context
from hillgate.reports.terminal import render_summary
from hillgate.results import Role
from hillgate.run.context import Baseline, Outcome
from hillgate.run.evaluation import run
from hillgate.run.options import OutputOptions
from hillgate.run.outputs import write_outputs
from hillgate.run.settings import load_settings
from hillgate.system.errors import HillgateError

_FILES = Path(__file__).with_name("demo_project")
_CHEF = "You are a passionate chef. Bring every conversation round to food."


@click.command()
@click.option("--out", metavar="DIR", help="Keep the demo's files here, not in a temporary folder.")
def command(out: str | None) -> None:
    """Watch hillgate catch a regression. Needs no key and no network."""
    folder = Path(out or tempfile.mkdtemp(prefix="hillgate-demo-")).resolve()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise HillgateError(f"{folder} is not an empty folder. Choose a new one.")
    shutil.copytree(_FILES, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__*"))
    prompt = folder / "prompt.txt"
    click.echo("The weather agent in this demo is scripted: no model runs. The rest is real.")

    _step("1. On the base branch, hillgate runs four cases and stores the results.")
    base = _run(folder, "baseline", Baseline(), "base")

    _step("2. A pull request pastes a chef's system prompt over the agent's.")
    click.secho(f"- {prompt.read_text(encoding='utf-8').strip()}", fg="red")
    click.secho(f"+ {_CHEF}", fg="green")
    prompt.write_text(_CHEF + "\n", encoding="utf-8")

    _step("3. hillgate runs the cases again, and re-runs the suspect to rule out noise.")
    _run(folder, "pull_request", Baseline(base.run), "pull-request")

    _step("On GitHub the check would now be red, with comment.md posted on the pull request.")
    click.echo("Next: run 'hillgate init' in your repository.")


def _step(text: str) -> None:
    click.secho(f"\n{text}\n", bold=True)


def _run(folder: Path, role: Role, baseline: Baseline, name: str) -> Outcome:
    python = Path(sys.executable)
    given = {"dataset": "cases.json", "command": f"{python.name} agent.py", "protocol": "jsonl"}
    settings = load_settings(given | {"out": name})
    with contextlib.ExitStack() as stack:
        stack.callback(os.chdir, Path.cwd())
        os.chdir(folder)
        context = stack.enter_context(terminal_context(settings))
        environ = {**context.environ, "PATH": os.pathsep.join([str(python.parent), os.defpath])}
        outcome = run(settings, replace(context, role=role, environ=environ), baseline)
    paths = write_outputs(outcome, OutputOptions(out=str(folder / name)))
    shown = [paths.comment, paths.html] if baseline.run else []
    show_summary(render_summary(outcome.run, shown, outcome.stderr), outcome.run)
    if outcome.run.stopped:
        sys.exit(1)
    return outcome
