import shlex
import sys
from pathlib import Path

import click

from hillgate.cli.jobs import terminal_context
from hillgate.cli.progress import say
from hillgate.cli.shared import with_options
from hillgate.cli.studies import begin, max_calls_option, publish
from hillgate.run.options import GROUPS, Settings
from hillgate.studies.models import report
from hillgate.studies.models.study import ModelsRequest, compare_models
from hillgate.system.errors import HillgateError


class _NamesThenCommand(click.Command):
    """Splits off the agent's command after `--`, which the model names would swallow."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args:
            end = args.index("--")
            args = [*args[:end], "--command", shlex.join(args[end + 1 :])]
        return super().parse_args(ctx, args)


@click.command(cls=_NamesThenCommand)
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option(
    "--prompt",
    "prompts",
    multiple=True,
    metavar="NAME=PATH",
    help="A model's own prompt, which takes the place of the system prompt.",
)
@click.option(
    "--prompt-file",
    type=Path,
    metavar="PATH",
    help="The current prompt, for an agent that reads the path in HILLGATE_PROMPT_FILE. "
    "A model's own prompt then replaces only that.",
)
@max_calls_option
@click.option("--json", "prints_json", is_flag=True, help="Print the figures as JSON.")
@with_options(*GROUPS, takes_words=False)
def command(
    settings: Settings,
    names: tuple[str, ...],
    prompts: tuple[str, ...],
    prompt_file: Path | None,
    max_calls: int | None,
    prints_json: bool,
) -> None:
    """Try other models of the agent's provider, and compare quality and cost.

    The model is swapped in the agent's requests, so its code stays as it is. The judge stays the
    same for all.

    \b
    hillgate models small medium --config hillgate.yaml
    hillgate models small --prompt small=prompts/detailed.txt --config hillgate.yaml
    """
    if not all(map(str.strip, names)):
        raise HillgateError("A model's name is empty. Give it as the provider spells it.")
    request = ModelsRequest(
        list(dict.fromkeys(names)), _by_model(prompts, names), prompt_file, max_calls
    )
    begin("models", settings, [prompt_file, *request.prompts.values()])
    with terminal_context(settings) as context:
        study = compare_models(request, settings, context, say)
    publish(study, report.describe(study), report.render_summary, settings, prints_json)
    if not study.stopped and any(model.pass_rate is None for model in study.models):
        raise HillgateError("A model answered no case. Check its name, and your access to it.")
    sys.exit(int(study.stopped == "interrupted"))


def _by_model(prompts: tuple[str, ...], names: tuple[str, ...]) -> dict[str, Path]:
    paths = {}
    for name, _, path in (prompt.partition("=") for prompt in prompts):
        if not (name in names and path) or name in paths:
            raise HillgateError(
                f"Write --prompt as NAME=PATH, at most once for each of {', '.join(names)}."
            )
        paths[name] = Path(path)
    return paths
