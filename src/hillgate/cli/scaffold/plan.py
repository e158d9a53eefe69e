"""Decides what `hillgate init` writes, and what it has to tell the user."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from hillgate.cli.scaffold import survey
from hillgate.cli.scaffold.toolchains import NODE, Toolchain, setup_command, toolchain_of
from hillgate.evals.datasets import load_dataset
from hillgate.evals.datasets.references import is_prose
from hillgate.evals.grading.checks import services_for, types_in
from hillgate.evals.grading.instances import reference_of
from hillgate.results.model import Dataset
from hillgate.run.options import Settings
from hillgate.run.settings import DEFAULT_CONFIG
from hillgate.system.errors import HillgateError
from hillgate.system.text import plural

_STARTER_CASES = "evals/cases.json"
_TEMPLATES = Path(__file__).with_name("templates")


@dataclass
class Scaffold:
    files: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def plan_scaffold(settings: Settings) -> Scaffold:
    scaffold = Scaffold()
    config = settings.config or DEFAULT_CONFIG
    needs_judge, toolchain = False, toolchain_of(settings.agent.program)
    if Path(config).exists():
        scaffold.files[Path(config)] = ""
    else:
        dataset = _choose_dataset(settings, scaffold)
        template = settings.dataset.prompt_template
        check: str | None = settings.dataset.reference_check
        # The starter is not written yet, and has its own checks.
        if Path(dataset.path) not in scaffold.files:
            check = check or _choose_reference_check(dataset, template, scaffold)
            dataset = load_dataset(dataset.path, prompt_template=template, reference_check=check)
        needs_judge = _needs_judge(dataset)
        options = {"dataset": dataset.path, "prompt-template": template, "reference-check": check}
        options |= _choose_agent(settings, dataset, toolchain, scaffold)
        scaffold.notes += _what_checks_need(dataset, config)
        scaffold.files[Path(config)] = _render("config.yaml", options=options)
    workflow = survey.way_to_root() / ".github/workflows/hillgate.yml"
    if not workflow.exists():
        scaffold.notes.append(
            f"Replace OWNER in {workflow} with the GitHub user or organisation that hosts the "
            "hillgate repository that you installed from. The workflow cannot start until you do."
        )
    scaffold.files[workflow] = _render(
        "workflow.yml",
        config=config,
        branch=survey.default_branch(),
        folder=survey.working_directory(),
        setup=setup_command(toolchain),
        node=toolchain is NODE,
        needs_judge=needs_judge or bool(settings.grading.judge_url),
    )
    return scaffold


def _choose_dataset(settings: Settings, scaffold: Scaffold) -> Dataset:
    spec, template = settings.dataset.dataset, settings.dataset.prompt_template
    if spec:
        return load_dataset(spec, prompt_template=template)
    found = survey.find_datasets(template)
    if found.datasets:
        best, *others = found.datasets
        scaffold.notes.append(
            f"Found {best.path}: {best.format}, {plural(len(best.cases), 'case')}."
        )
        if left_out := [other.path for other in others] + found.unreadable:
            scaffold.notes.append(
                f"Left out {plural(len(left_out), 'other file')}, such as {left_out[0]}. "
                "The dataset may also be a folder or a glob."
            )
        return best
    if Path(_STARTER_CASES).exists():
        return load_dataset(_STARTER_CASES, prompt_template=template)
    if template:
        raise HillgateError("No table fits that prompt-template. Name yours with --dataset.")
    for name in found.unreadable[:3]:
        scaffold.notes.append(
            f"Could not use {name}. See why: hillgate validate {shlex.quote(name)}"
        )
    scaffold.files[Path(_STARTER_CASES)] = (_TEMPLATES / "cases.json").read_text()
    starter = load_dataset(str(_TEMPLATES / "cases.json"))
    starter.path = _STARTER_CASES
    return starter


def _choose_reference_check(
    dataset: Dataset, template: str | None, scaffold: Scaffold
) -> str | None:
    """None where the default serves: short references that are checked already."""
    bare = load_dataset(dataset.path, prompt_template=template, reference_check="none")
    references = {
        case.id: reference
        for case in bare.cases
        if (reference := reference_of(case, len(case.turns) - 1))
        and all(assertion.type == "route" for assertion in case.turns[-1].assertions)
    }
    if any(map(is_prose, references.values())):
        scaffold.notes.append("Some references are paragraphs, so reference-check is rubric.")
        return "rubric"
    if any(case.id in references and not case.turns[-1].assertions for case in dataset.cases):
        scaffold.notes.append("The references are short, so reference-check is exact_match.")
        return "exact_match"
    return None


def _choose_agent(
    settings: Settings, dataset: Dataset, toolchain: Toolchain, scaffold: Scaffold
) -> dict[str, Any]:
    agent = settings.agent
    if agent.command:
        return {"command": shlex.join(agent.command), "protocol": agent.protocol}
    if agent.agent_function:
        return {"agent-function": agent.agent_function}
    if agent.agent_url:
        names = {"agent-api": agent.agent_api, "agent-name": agent.agent_name}
        names |= {"agent-body": agent.agent_body, "agent-output": agent.agent_output}
        names |= {"agent-tool-calls": agent.agent_tool_calls}
        return {"agent-url": agent.agent_url, **names}
    if all(turn.actual for case in dataset.cases for turn in case.turns):
        scaffold.notes.append(
            "Each case has a stored answer, so no agent runs until you set command."
        )
        return {}
    if own := toolchain.own_agent:
        scaffold.notes.append(
            f"Took {own} for your agent. It gets each prompt on stdin and prints its answer; "
            "conversations need protocol: jsonl."
        )
        return {"command": f"{toolchain.program} {own}", "protocol": agent.protocol}
    starter = Path("evals", toolchain.agent_files[0])
    scaffold.files[starter] = (_TEMPLATES / starter.name).read_text()
    scaffold.notes.append(f"{starter} is a scripted stand-in. Make it call your agent.")
    return {"command": f"{toolchain.program} {starter}", "protocol": "jsonl"}


def _needs_judge(dataset: Dataset) -> bool:
    return not types_in(dataset.cases) or any(s.calls_model for s in services_for(dataset.cases))


def _what_checks_need(dataset: Dataset, config: str) -> Iterator[str]:
    if not types_in(dataset.cases):
        yield f"Nothing checks these cases yet. Add assertions, or set metrics in {config}."
    elif _needs_judge(dataset):
        yield f"These cases need a judge. Set its URL and model in {config}."
    for extra in sorted(s.extra for s in services_for(dataset.cases) if s.extra):
        yield f"These checks need hillgate installed with its {extra} extra."


def _render(template: str, **values: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        keep_trailing_newline=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    return pages.get_template(f"{template}.j2").render(values)
