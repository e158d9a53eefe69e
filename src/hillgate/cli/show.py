from pathlib import Path

import click

from hillgate.cli.jobs import show_summary
from hillgate.cli.shared import show, with_options
from hillgate.reports.case_text import render_case
from hillgate.reports.description import describe
from hillgate.reports.links import Links
from hillgate.reports.markdown import stderr_in
from hillgate.reports.terminal import render_summary
from hillgate.results.blame import PATCH_FILE
from hillgate.results.files import load_run, results_file
from hillgate.run.options import Settings
from hillgate.run.outputs import output_paths
from hillgate.system.errors import HillgateError
from hillgate.system.text import did_you_mean, one_line


@click.command()
@click.argument("case_id", metavar="[CASE]", required=False)
@with_options("--out", "report-out", reads_config=True)
def command(settings: Settings, case_id: str | None) -> None:
    """Print the last run's verdict, or one case beside the base's.

    It reads the results in the folder --out, and runs nothing.

    \b
    hillgate show
    hillgate show refund-limit
    """
    out = Path(settings.output.out)
    if not results_file(out).is_file():
        raise HillgateError(
            f"There are no results in {out}. Run 'hillgate run' first, or name their folder "
            "with --out."
        )
    run = load_run(out)
    if case_id is None:
        patch = results_file(out).with_name(PATCH_FILE)
        paths = [patch] if run.revert and patch.is_file() else []
        described = describe(run, Links(results=str(out), patch=str(patch) if paths else None))
        show_summary(render_summary(described, paths, out=str(out)), run)
        return
    cases = {case.id: case for case in run.cases}
    if case_id not in cases:
        hint = did_you_mean(case_id, cases, "'hillgate show' names those that failed.")
        raise HillgateError(f"The last run has no case '{one_line(case_id, 120)}'. {hint}")
    case, report, stderr = cases[case_id], output_paths(settings.output).report, None
    if any(trial.trace.error for trial in case.trials) and report.is_file():
        stderr = stderr_in(report.read_text(encoding="utf-8", errors="replace"), run, case_id)
    show(render_case(case, run, stderr))
