import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path

import click

from hillgate.cli.jobs import terminal_context
from hillgate.cli.progress import say
from hillgate.cli.shared import parsed_by, show, with_options
from hillgate.evals.options import GradingOptions
from hillgate.run.options import Settings
from hillgate.run.outputs import lock_outputs
from hillgate.system import values
from hillgate.system.errors import HillgateError
from hillgate.system.net.chat import ChatModel
from hillgate.system.net.client import HttpClient


@click.command()
@click.option(
    "--prompt-file",
    type=Path,
    required=True,
    metavar="PATH",
    help="The prompt to improve. It is never changed.",
)
@click.option(
    "--max-calls",
    type=click.IntRange(1),
    required=True,
    metavar="N",
    help="The most agent calls in all, retries and the final comparison included.",
)
@click.option(
    "--proposer-url",
    callback=parsed_by(values.url),
    metavar="URL",
    help="The base URL of the model that writes prompts; judge-url if unset. "
    "Its key is read from HILLGATE_PROPOSER_API_KEY.",
)
@click.option("--proposer-model", metavar="NAME", help="That model; judge-model if unset.")
@click.option(
    "--holdout",
    callback=parsed_by(values.rate),
    default="30%",
    show_default=True,
    metavar="RATE",
    help="The share of cases that the search never sees.",
)
@click.option(
    "--seed",
    type=int,
    default=0,
    show_default=True,
    metavar="N",
    help="Decides the split and the order of the search.",
)
@with_options(
    "--dataset",
    "prompt-template",
    "reference-check",
    "case",
    "tag",
    "command",
    "protocol",
    "agent-function",
    "agent-python",
    "capture",
    "prices",
    "max-usd",
    "timeout-seconds",
    "concurrency",
    "retries",
    "sandboxed",
    "sampling",
    "grading",
    "gate",
    "out",
    "privacy",
)
def command(
    settings: Settings,
    prompt_file: Path,
    max_calls: int,
    proposer_url: str | None,
    proposer_model: str | None,
    holdout: float | None,
    seed: int,
) -> None:
    """Search for a better prompt, and check it on held-out cases.

    The agent must read its prompt from the path in HILLGATE_PROMPT_FILE. A finished search exits 0,
    whatever it found.

    \b
    hillgate optimize --config hillgate.yaml --prompt-file prompt.txt --max-calls 300
    """
    if not importlib.util.find_spec("gepa"):
        raise HillgateError(
            "optimize needs the gepa library. Install hillgate with its 'optimize' extra: "
            "pip install '.[optimize]' in a clone."
        )
    if not holdout or holdout == 1:
        raise HillgateError("holdout must leave cases on both sides. Give a share such as 30%.")
    from hillgate.studies.optimize.findings import render_summary
    from hillgate.studies.optimize.optimize import Request, optimize

    proposer = _proposer(proposer_url, proposer_model, settings.grading)
    request = Request(prompt_file, max_calls, holdout, seed, proposer)
    click.get_current_context().with_resource(lock_outputs(settings.output))
    with terminal_context(settings) as context:
        found = optimize(request, settings, context, say)
    if found is None:
        click.echo("The search was interrupted before it had scored the original prompt.")
        sys.exit(1)
    show(render_summary(found, Path(settings.output.out)))
    sys.exit(int(found.ending == "interrupted"))


def _proposer(
    url: str | None, model: str | None, judge: GradingOptions
) -> Callable[[HttpClient], ChatModel]:
    url, model = url or judge.judge_url, model or judge.judge_model
    if not (url and model):
        raise HillgateError(
            "optimize needs a model to propose prompts. Set judge-url and judge-model, or "
            "proposer-url and proposer-model."
        )
    # The judge's key goes to no other server.
    judge_key = os.environ.get("HILLGATE_JUDGE_API_KEY") if url == judge.judge_url else None
    key = os.environ.get("HILLGATE_PROPOSER_API_KEY") or judge_key
    return lambda http: ChatModel(http, url, model, key, judge.judge_timeout_seconds, "study")
