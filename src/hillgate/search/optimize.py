"""Sets up `hillgate optimize`, and refuses what cannot work before any call is spent."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hillgate import pipeline
from hillgate.documents import read_text
from hillgate.errors import HillgateError
from hillgate.model import Case
from hillgate.net.chat import ChatModel
from hillgate.net.client import HttpClient
from hillgate.options import Settings
from hillgate.pipeline.evaluation import Evaluation, open_evaluation
from hillgate.plumbing.text import plural
from hillgate.redaction import Redactor
from hillgate.search.bench import Bench, Budget
from hillgate.search.experiment import Experiment
from hillgate.search.findings import BEST, DIFF, FINDINGS, Findings
from hillgate.search.proposer import Proposer
from hillgate.search.split import Split, split_cases


@dataclass(frozen=True)
class Request:
    prompt_file: Path
    max_calls: int
    holdout: float
    seed: int
    proposer: Callable[[HttpClient], ChatModel]


def optimize(
    request: Request, settings: Settings, context: pipeline.Context, say: Callable[[str], None]
) -> Findings | None:
    """`say` gets lines of progress. None means an interrupt before anything was scored."""
    out = Path(settings.output.out)
    original = _read_prompt(request.prompt_file, out)
    with _open_bench(request, settings, context) as bench:
        evaluation, terms = bench.evaluation, bench.terms
        chosen = terms.selection.choose(evaluation.dataset.cases)
        usable = [case for case in chosen if _is_usable(case, evaluation)]
        evaluation.grader.prepare(usable)
        split = split_cases(
            usable, request.holdout, request.max_calls, terms.sampling.repeats, request.seed
        )
        warnings = list(_setup_warnings(len(chosen) - len(usable), split, original, terms.redactor))
        say(f"Searching on {plural(len(split.search), 'case')}; {len(split.held_out):,} held out.")
        proposer = Proposer(
            request.proposer(evaluation.resources.http), terms.redactor, context.stop
        )
        experiment = Experiment(
            bench, proposer, split, original, request.max_calls, warnings, say, out
        )
        return experiment.run(request.seed)


def _read_prompt(path: Path, out: Path) -> str:
    if path.resolve() in [out.resolve() / name for name in (BEST, DIFF, FINDINGS)]:
        raise HillgateError(f"{path} would be overwritten. Copy it elsewhere, or change out.")
    return read_text(path)


@contextlib.contextmanager
def _open_bench(request: Request, settings: Settings, context: pipeline.Context) -> Iterator[Bench]:
    if not (settings.agent.command or settings.agent.agent_function):
        raise HillgateError(
            "optimize needs a command, because the agent reads each new prompt from a file. "
            "For an agent behind HTTP, write a command that sends that prompt along."
        )
    with (
        tempfile.TemporaryDirectory(prefix="hillgate-") as scratch,
        open_evaluation(settings, context) as evaluation,
    ):
        prompt_path = Path(scratch, request.prompt_file.name)
        yield Bench(evaluation, settings.agent, Budget(request.max_calls), prompt_path)


def _is_usable(case: Case, evaluation: Evaluation) -> bool:
    is_checked = evaluation.grader.has_metrics or any(turn.assertions for turn in case.turns)
    return is_checked and evaluation.terms.selection.may_run(case)


def _setup_warnings(
    unusable: int, split: Split, original: str, redactor: Redactor
) -> Iterator[str]:
    if unusable:
        yield (
            f"Left out {plural(unusable, 'case')} with no checks, or with a high side-effect risk "
            "while sandboxed is not set."
        )
    if split.unused:
        yield f"Left out {plural(split.unused, 'case')} that max-calls does not stretch to."
    if redactor.text(original) != original:
        yield (
            "The prompt holds what looks like a secret. It is masked for the proposing model, in "
            f"new prompts and in {BEST}. Move it out of the prompt."
        )
