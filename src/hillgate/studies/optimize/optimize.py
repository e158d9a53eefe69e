"""Sets up `hillgate optimize`, and refuses what cannot work before any call is spent."""

from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from hillgate.run.context import Context
from hillgate.run.options import Settings
from hillgate.studies.optimize.experiment import Experiment
from hillgate.studies.optimize.findings import BEST, DIFF, FINDINGS, Findings
from hillgate.studies.optimize.proposer import Proposer
from hillgate.studies.optimize.split import Split, split_cases
from hillgate.studies.variant_runner import open_variant_runner
from hillgate.system.documents import read_text
from hillgate.system.errors import HillgateError
from hillgate.system.net.chat import ChatModel
from hillgate.system.net.client import HttpClient
from hillgate.system.redaction import Redactor
from hillgate.system.text import plural


class Request(Struct, frozen=True):
    prompt_file: Path
    max_calls: int
    holdout: float
    seed: int
    proposer: Callable[[HttpClient], ChatModel]


def optimize(
    request: Request, settings: Settings, context: Context, say: Callable[[str], None]
) -> Findings | None:
    """`say` gets lines of progress. None means an interrupt before anything was scored."""
    out = Path(settings.output.out)
    original = _read_prompt(request.prompt_file, out)
    with open_variant_runner(
        "optimize", settings, context, request.max_calls, request.prompt_file
    ) as runner:
        evaluation, terms = runner.evaluation, runner.terms
        split = split_cases(
            runner.cases, request.holdout, request.max_calls, runner.first_calls, request.seed
        )
        warnings = [*runner.warnings, *_setup_warnings(split, original, terms.redactor)]
        say(f"Searching on {plural(len(split.search), 'case')}; {len(split.held_out):,} held out.")
        model = request.proposer(evaluation.resources.http)
        model.expect_calls()
        proposer = Proposer(model, terms.redactor, context.stop)
        experiment = Experiment(
            runner, proposer, split, original, request.max_calls, warnings, say, out
        )
        return experiment.run(request.seed)


def _read_prompt(path: Path, out: Path) -> str:
    if path.resolve() in [out.resolve() / name for name in (BEST, DIFF, FINDINGS)]:
        raise HillgateError(f"{path} would be overwritten. Copy it elsewhere, or change out.")
    return read_text(path)


def _setup_warnings(split: Split, original: str, redactor: Redactor) -> Iterator[str]:
    if split.unused:
        yield f"Left out {plural(split.unused, 'case')} that max-calls does not stretch to."
    if redactor.text(original) != original:
        yield (
            "The prompt holds what looks like a secret. It is masked for the proposing model, in "
            f"new prompts and in {BEST}. Move it out of the prompt."
        )
