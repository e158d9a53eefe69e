import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import click
from msgspec.structs import replace

from hillgate.cli.jobs import show_summary, terminal_context
from hillgate.reports.behaviour import behaviour_that_changed
from hillgate.reports.blame import the_cause
from hillgate.reports.blocks import Section
from hillgate.reports.overview import heading
from hillgate.reports.terminal import render_summary, section_lines
from hillgate.reports.what_broke import what_broke
from hillgate.results import Role, Run
from hillgate.run.context import Baseline
from hillgate.run.control.base_code import from_folder
from hillgate.run.control.preparation import BaseAgent, Surroundings
from hillgate.run.evaluation import run
from hillgate.run.options import OutputOptions
from hillgate.run.outputs import write_outputs
from hillgate.run.settings import load_settings
from hillgate.studies.blame.study import Blame
from hillgate.system.errors import HillgateError

_FILES = Path(__file__).with_name("demo_project")
# The folder with the base branch's code.
_BASE = "main"
# By line number.
_EDITS = {
    1: "You are a travel guide.",
    3: "You are a passionate chef. Bring every conversation round to food.",
    5: "Be warm.",
}


@click.command()
@click.option("--out", metavar="DIR", help="Keep the demo's files here, not in a temporary folder.")
def command(out: str | None) -> None:
    """Watch hillgate catch a regression. Needs no key and no network."""
    folder = Path(out or tempfile.mkdtemp(prefix="hillgate-demo-")).resolve()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise HillgateError(f"{folder} is not an empty folder. Choose a new one.")
    shutil.copytree(_FILES, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__*"))
    shutil.copytree(folder, folder / _BASE)
    click.echo("The weather agent in this demo is scripted: no model runs. The rest is real.")

    _step("1. On the base branch, hillgate runs four cases and stores the results.")
    base = _run(folder, "baseline", Baseline(), "base")
    show_summary(heading(base), base)

    _step("2. A pull request edits three lines of the agent's prompt.")
    prompt = folder / "prompt.txt"
    lines = prompt.read_text(encoding="utf-8").splitlines()
    for number, line in _EDITS.items():
        click.secho(f"- {lines[number - 1]}", fg="red")
        click.secho(f"+ {line}", fg="green")
        lines[number - 1] = line
    prompt.write_text("\n".join(lines) + "\n", encoding="utf-8")

    _step("3. hillgate runs them again, and tries the suspect on both sides to rule out noise.")
    changed = _run(folder, "pull_request", Baseline(base), "pull-request")
    _show(what_broke(changed), changed)

    _step("4. names-the-city still passes its check, but it has stopped doing what it always did.")
    _show(behaviour_that_changed(changed), changed)

    _step("5. hillgate runs both cases with some of the edits undone, to find the line at fault.")
    _show(the_cause(changed), changed)

    _step("6. On GitHub the check would now be red, with comment.md posted and the fix suggested.")
    show_summary(heading(changed), changed)
    for name in ("comment.md", "report.html"):
        click.echo(f"  {folder / 'pull-request' / name}")
    click.echo("\nNext: run 'hillgate init' in your repository.")


def _step(text: str) -> None:
    click.secho(f"\n{text}\n", bold=True)


def _show(section: Section, result: Run) -> None:
    show_summary("\n".join(section_lines(section)), result)


def _run(folder: Path, role: Role, baseline: Baseline, name: str) -> Run:
    # A control is kept from the virtual environment that hillgate may run in.
    python = Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}")
    given = {"dataset": "cases.json", "command": f"{python.name} agent.py", "protocol": "jsonl"}
    blaming = {"control": _BASE, "blame": True, "sandboxed": True}
    settings = load_settings(given | blaming | {"out": name})
    with contextlib.ExitStack() as stack:
        stack.callback(os.chdir, Path.cwd())
        os.chdir(folder)
        context = stack.enter_context(terminal_context(settings))
        path = os.pathsep.join([str(python.parent), os.defpath])
        context = replace(context, role=role, environ={**context.environ, "PATH": path})
        # As in the image, the two sides have no installed packages to share.
        around = Surroundings(folder, context.environ, path, in_image=True)
        control = BaseAgent(from_folder(Path(_BASE), folder), settings, around)
        outcome = run(
            settings, context, baseline, control=control, explain=Blame(settings, control)
        )
    _, described = write_outputs(outcome, OutputOptions(out=str(folder / name)))
    if outcome.run.stopped or outcome.run.totals.errors:
        show_summary(render_summary(described, stderr=outcome.stderr), outcome.run)
        sys.exit(1)
    return outcome.run
