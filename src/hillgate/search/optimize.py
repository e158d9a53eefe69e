"""Sets up `hillgate optimize`, and refuses what cannot work before any call is spent."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hillgate import pipeline
from hillgate.documents import read_text
from hillgate.errors import HillgateError
from hillgate.grading import build_grader
from hillgate.model import Case
from hillgate.net.chat import ChatModel
from hillgate.options import Settings
from hillgate.pipeline.drafting import with_agent_secrets
from hillgate.pipeline.selection import open_dataset, select
from hillgate.plumbing.text import plural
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
    proposer: ChatModel


def optimize(
    request: Request, settings: Settings, context: pipeline.Context, say: Callable[[str], None]
) -> Findings | None:
    """`say` gets lines of progress. None means an interrupt before anything was scored."""
    context = with_agent_secrets(context, settings)
    original = _read_prompt(request.prompt_file, Path(settings.output.out))
    with _open_bench(request, settings, context) as bench:
        chosen = select(bench.dataset.cases, settings.dataset)
        usable = [case for case in chosen if _is_usable(case, bench)]
        bench.grader.prepare(usable)
        split = split_cases(
            usable, request.holdout, request.max_calls, settings.sampling.repeats, request.seed
        )
        warnings = list(_setup_warnings(len(chosen) - len(usable), split, original, context))
        say(f"Searching on {plural(len(split.search), 'case')}; {len(split.held_out):,} held out.")
        proposer = Proposer(request.proposer, context.redactor, context.stop)
        experiment = Experiment(bench, proposer, split, original, request.max_calls, warnings, say)
        return experiment.run(request.seed)


def _read_prompt(path: Path, out: Path) -> str:
    if path.resolve() in [out.resolve() / name for name in (BEST, DIFF, FINDINGS)]:
        raise HillgateError(f"{path} would be overwritten. Copy it elsewhere, or change out.")
    return read_text(path)


@contextlib.contextmanager
def _open_bench(request: Request, settings: Settings, context: pipeline.Context) -> Iterator[Bench]:
    if not settings.agent.command:
        raise HillgateError(
            "optimize needs a command, because the agent reads each new prompt from a file. "
            "For an agent behind HTTP, write a command that sends that prompt along."
        )
    dataset = open_dataset(settings)
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hillgate-")))
        grader = stack.enter_context(contextlib.closing(build_grader(settings, context.environ)))
        budget = Budget(request.max_calls)
        yield Bench(dataset, grader, settings, context, budget, scratch / request.prompt_file.name)


def _is_usable(case: Case, bench: Bench) -> bool:
    may_run = case.side_effect_risk != "high" or bench.settings.agent.sandboxed
    return may_run and (bench.grader.has_metrics or any(turn.assertions for turn in case.turns))


def _setup_warnings(
    unusable: int, split: Split, original: str, context: pipeline.Context
) -> Iterator[str]:
    if unusable:
        yield (
            f"Left out {plural(unusable, 'case')} with no checks, or with a high side-effect risk "
            "while sandboxed is not set."
        )
    if split.unused:
        yield f"Left out {plural(split.unused, 'case')} that max-calls does not stretch to."
    if context.redactor.text(original) != original:
        yield (
            "The prompt holds what looks like a secret. It is masked for the proposing model, in "
            f"new prompts and in {BEST}. Move it out of the prompt."
        )
