"""Makes sure that a swap reached the model, since otherwise any model would look as good.

Each function returns warnings, or raises HillgateError where going on would mislead.
"""

from pathlib import Path

from hillgate.reports import wording
from hillgate.results import Run
from hillgate.run.variants import PROMPT_VARIABLE
from hillgate.studies.models.figures import captures_in, models_in
from hillgate.system.errors import HillgateError


def of_current(base: Run, *, confidential: bool) -> list[str]:
    if not _was_judged(base):
        raise HillgateError(
            f"No case could be judged on the current model: {_problem(base, confidential)} "
            "Make 'hillgate run --capture' work first."
        )
    if not any(capture.seen for capture in captures_in(base)):
        raise HillgateError(
            "No model call of the agent passed through hillgate, so its model cannot be swapped. "
            "Let its client take the base URL from the provider's usual variable, such as "
            "OPENAI_BASE_URL."
        )
    models = models_in(base)
    return [f"The agent uses {', '.join(models)}, and all were swapped."] * (len(models) > 1)


def of_swap(name: str, run: Run, base: Run, *, confidential: bool) -> list[str]:
    if not _was_judged(run):
        return [f"{name} answered no case: {_problem(run, confidential)}"]
    if models_in(base) != [name] and not any(c.edited_calls for c in captures_in(run)):
        raise HillgateError(
            f"No request could be changed to ask for {name}. If the agent caches its answers, "
            "turn that off."
        )
    return []


def of_system_prompt(path: Path, base: Run) -> list[str]:
    prompts = _system_prompts(base)
    if not prompts:
        raise HillgateError(
            f"The agent sends no system prompt for {path} to replace. Have it read its prompt "
            f"from the path in {PROMPT_VARIABLE}, and give --prompt-file."
        )
    warning = (
        f"The agent sends {len(prompts):,} different system prompts, and {path} replaced each "
        "whole. To replace only a part, give --prompt-file."
    )
    return [warning] * (len(prompts) > 1)


def require_other_requests(path: Path, run: Run, base: Run) -> None:
    sides = [(_system_prompts(r), {c.template for c in captures_in(r)}) for r in (run, base)]
    if _was_judged(run) and sides[0] == sides[1]:
        raise HillgateError(
            f"{path} did not change the agent's requests. Have it read its prompt from the path "
            f"in {PROMPT_VARIABLE}, or leave out --prompt-file."
        )


def _was_judged(run: Run) -> bool:
    return bool(run.totals.passed + run.totals.failed)


def _problem(run: Run, confidential: bool) -> str:
    problem = "the details are confidential" if confidential else wording.problem(run.cases[0])
    return problem.removesuffix(".") + "."


def _system_prompts(run: Run) -> set[str]:
    return {setup.system for capture in captures_in(run) for setup in capture.setups} - {""}
