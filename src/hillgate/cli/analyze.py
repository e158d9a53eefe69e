import os
from pathlib import Path

import click
import msgspec

from hillgate.cli.shared import show, show_json, with_options
from hillgate.reports.analysis import render_analysis
from hillgate.reports.privacy import withhold
from hillgate.reports.themes.analysis import analyze
from hillgate.run.imported import load_or_import
from hillgate.run.options import Settings
from hillgate.run.settings import redactor_for
from hillgate.system.errors import HillgateError
from hillgate.system.net.chat import ChatModel
from hillgate.system.resources import Resources


@click.command()
@click.argument("results", type=Path)
@click.option("--json", "prints_json", is_flag=True, help="Print the themes as JSON.")
@with_options("judge-url", "judge-model", "judge-timeout-seconds", "privacy")
def command(settings: Settings, results: Path, prints_json: bool) -> None:
    """Group a run's failures into themes, largest first.

    It works offline. With a judge, the model names and explains the themes.

    \b
    hillgate analyze hillgate-results/results.json
    """
    grading, judge = settings.grading, None
    resources = Resources(os.environ, redactor=redactor_for(os.environ, settings))
    if grading.judge_url and grading.judge_model:
        key, seconds = os.environ.get("HILLGATE_JUDGE_API_KEY"), grading.judge_timeout_seconds
        judge = ChatModel(resources.http, grading.judge_url, grading.judge_model, key, seconds)
    elif grading.judge_url or grading.judge_model:
        raise HillgateError("A judge needs both judge-url and judge-model. Set both, or neither.")
    run = load_or_import(results)
    if settings.privacy.confidential:
        run = withhold(run)
    with resources:
        analysis = analyze(run, judge, resources.redactor)
    if prints_json:
        themes = [
            {
                **msgspec.structs.asdict(theme),
                "named_by": "judge" if n < analysis.named else "hillgate",
            }
            for n, theme in enumerate(analysis.themes)
        ]
        show_json({"themes": themes, "ungrouped": analysis.ungrouped, "note": analysis.note})
    else:
        show(render_analysis(analysis))
    if analysis.note:
        show(analysis.note, err=True)
