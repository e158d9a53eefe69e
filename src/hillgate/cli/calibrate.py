import os
import shlex
import sys
from itertools import count
from pathlib import Path

import click

from hillgate.cli.jobs import terminal_context
from hillgate.cli.progress import say
from hillgate.cli.shared import show, with_options
from hillgate.cli.studies import begin, publish
from hillgate.run.imported import load_or_import
from hillgate.run.options import GROUPS, Settings
from hillgate.studies.calibration import report, sheet
from hillgate.studies.calibration.calibrate import CalibrationRequest, calibrate
from hillgate.system.errors import HillgateError
from hillgate.system.files import write_atomically
from hillgate.system.text import plural

# The fewest repeats that show whether the judge agrees with itself.
_USUAL_REPEATS = 2


@click.command()
@click.argument("results", type=Path, required=False)
@click.option(
    "--labels",
    metavar="FILE",
    help="A dataset with stored answers and a label of pass or fail. With --sample, the CSV to "
    "write; labels.csv in the output folder if unset.",
)
@click.option(
    "--min-kappa", type=click.FloatRange(-1, 1), metavar="X", help="Exit 1 if a kappa is lower."
)
@click.option(
    "--max-calls",
    type=click.IntRange(1),
    metavar="N",
    help="The most calls to the judge, retries included.",
)
@click.option(
    "--sample",
    type=click.IntRange(1),
    metavar="N",
    help="Call no judge, but write N answers from RESULTS, or from the last run, to a CSV for a "
    "person to label.",
)
@click.option("--json", "prints_json", is_flag=True, help="Print the figures as JSON.")
@with_options(*GROUPS)
def command(
    settings: Settings,
    labels: str | None,
    min_kappa: float | None,
    max_calls: int | None,
    sample: int | None,
    results: Path | None,
    prints_json: bool,
) -> None:
    """Measure how well the judge agrees with people's labels.

    It takes run's options, so the same config serves, but calls no agent. Each answer is judged
    twice unless repeats is set.

    \b
    hillgate calibrate hillgate-results --sample 50 --labels labels.csv
    hillgate calibrate --config hillgate.yaml --labels labels.csv --min-kappa 0.7
    """
    out = Path(settings.output.out)
    if sample:
        return _write_sample(results or out, sample, Path(labels) if labels else _free_name(out))
    if not labels:
        raise HillgateError("No labels are given. Give --labels FILE, or make one with --sample N.")
    repeats = settings.sampling.repeats
    repeats = repeats if repeats > 1 or "repeats" in settings.given else _USUAL_REPEATS
    begin("calibrate", settings, [labels])
    request = CalibrationRequest(labels, repeats, max_calls, min_kappa)
    with terminal_context(settings) as context:
        found = calibrate(request, settings, context, say)
    publish(found, report.describe(found), report.render_summary, settings, prints_json)
    if not (found.stopped or any(m.pass_labels + m.fail_labels for m in found.metrics.values())):
        raise HillgateError("The judge gave no verdict at all. Check judge-url, its model and key.")
    sys.exit(int(bool(found.shortfalls) or found.stopped == "interrupted"))


def _write_sample(results: Path, size: int, path: Path) -> None:
    if os.path.lexists(path):
        raise HillgateError(f"{path} exists, and may hold labels. Name a new file with --labels.")
    run = load_or_import(results)
    if run.source.confidential:
        raise HillgateError(f"{results} is confidential, so it has no answers. Sample another run.")
    if not (chosen := sheet.choose_borderline(run, size)):
        raise HillgateError(
            f"{results} has no answer to label. Sample a run in which the agent ran."
        )
    write_atomically(path, sheet.render_sheet(chosen))
    show(f"Wrote {plural(len(chosen), 'answer')} to {path}")
    show("Put pass or fail in its label column, and save it as CSV UTF-8. Then, with the")
    show(f"run's judge options: hillgate calibrate --labels {shlex.quote(str(path))}")


def _free_name(out: Path) -> Path:
    names = (out / f"labels{f'-{n}' if n > 1 else ''}.csv" for n in count(1))
    return next(name for name in names if not os.path.lexists(name))
