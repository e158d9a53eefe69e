"""Decides what `hillgate init` writes, and what it has to tell the user."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
from msgspec import Struct

from hillgate.cli.scaffold import survey
from hillgate.cli.scaffold.connection import Connection, connect
from hillgate.cli.scaffold.toolchains import is_code, key_variables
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
_STARTER_PROMPTS = "evals/prompts.txt"
_WAYS_TO_CASES = f"""\
Found no cases, so {_STARTER_PROMPTS} has only a greeting. There are three ways to get some:
  write your users' prompts in that file, one a line, to be told when the answers change
  hillgate add --from LOG evals/cases.yaml
    makes cases of your request logs or traces
  hillgate draft --to evals/cases.yaml --judge-url URL --judge-model NAME
    has that model write cases, and keeps those that guard a line of the prompt or a tool
After either command, set dataset to evals/cases.yaml in the config."""
_TEMPLATES = Path(__file__).with_name("templates")


class Scaffold(Struct):
    files: dict[Path, str] = {}
    notes: list[str] = []
    # What the user should do next.
    step: str = ""


def plan_scaffold(settings: Settings) -> Scaffold:
    config, sources = settings.config or DEFAULT_CONFIG, survey.read_sources()
    scaffold = Scaffold(
        step=f"hillgate run --config {shlex.quote(config)} --as-baseline --out base"
    )
    connection, keys = connect(settings.agent, sources), key_variables(sources)
    needs_judge = bool(settings.grading.judge_url)
    if Path(config).exists():
        scaffold.files[Path(config)] = ""
    else:
        is_empty = not (connection.options or any(map(is_code, sources)))
        options, dataset = _choose_cases(settings, is_empty, scaffold)
        options |= _choose_agent(connection, dataset, scaffold)
        needs_judge |= _needs_judge(dataset)
        scaffold.notes += _what_checks_need(dataset, config)
        is_scripted = Path(_STARTER_CASES) in scaffold.files
        scaffold.files[Path(config)] = _render("config.yaml", options=options, scripted=is_scripted)
    workflow = survey.way_to_root() / ".github/workflows/hillgate.yml"
    secrets = [*keys, *["HILLGATE_JUDGE_API_KEY"] * needs_judge]
    if not workflow.exists():
        scaffold.notes += _what_the_workflow_needs(workflow, connection, secrets)
    scaffold.files[workflow] = _render(
        "workflow.yml",
        config=config,
        branch=survey.default_branch(),
        folder=survey.working_directory(),
        setup=connection.install and connection.install.command,
        node=connection.is_node,
        secrets=secrets,
    )
    return scaffold


def _choose_cases(
    settings: Settings, is_empty: bool, scaffold: Scaffold
) -> tuple[dict[str, Any], Dataset]:
    template = settings.dataset.prompt_template
    check: str | None = settings.dataset.reference_check
    if dataset := _find_dataset(settings, scaffold):
        check = check or _choose_reference_check(dataset, template, scaffold)
        dataset = load_dataset(dataset.path, prompt_template=template, reference_check=check)
    else:
        # The starter's checks fit only the scripted agent.
        path = Path(_STARTER_CASES if is_empty else _STARTER_PROMPTS)
        scaffold.files[path] = (_TEMPLATES / path.name).read_text()
        scaffold.notes += [] if is_empty else [_WAYS_TO_CASES]
        dataset = load_dataset(str(_TEMPLATES / path.name))
        dataset.path = str(path)
    return {"dataset": dataset.path, "prompt-template": template, "reference-check": check}, dataset


def _find_dataset(settings: Settings, scaffold: Scaffold) -> Dataset | None:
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
    return None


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


def _choose_agent(connection: Connection, dataset: Dataset, scaffold: Scaffold) -> dict[str, Any]:
    scaffold.notes[:0] = connection.notes
    if connection.options:
        return connection.options
    if all(turn.actual for case in dataset.cases for turn in case.turns):
        scaffold.notes.append(
            "Each case has a stored answer, so no agent runs until you set command."
        )
        return {}
    if Path(_STARTER_CASES) in scaffold.files:
        starter = Path("evals/agent.py")
        scaffold.files[starter] = (_TEMPLATES / starter.name).read_text()
        scaffold.notes.append(
            f"Found no code, so {starter} is a scripted stand-in with cases of its own. "
            "Its results say nothing about your agent."
        )
        return {"command": f"python3 {starter}", "protocol": "jsonl"}
    if connection.is_node:
        starter = Path("evals/agent.mjs")
        scaffold.files[starter] = (_TEMPLATES / starter.name).read_text()
        scaffold.notes.insert(0, f"Found no agent. {starter} fails until it calls yours.")
        scaffold.step = f"edit {starter}, then {scaffold.step}"
        return {"command": f"node {starter}", "protocol": "jsonl"}
    scaffold.notes.insert(
        0, "Found no agent: no framework's object, and nothing that takes a prompt."
    )
    scaffold.step = f"set agent-function, command or agent-url in the config, then {scaffold.step}"
    return {}


def _what_the_workflow_needs(
    workflow: Path, connection: Connection, secrets: list[str]
) -> Iterator[str]:
    if install := connection.install:
        yield f"The workflow installs from {install.manifest}. Do so here too: {install.command}"
    if secrets:
        yield f"Add the repository secrets that your agent needs, of: {', '.join(secrets)}."
    if unset := [name for name in secrets if not os.environ.get(name)]:
        yield f"For a run here, export them too. Not set now: {', '.join(unset)}."
    yield (
        f"Replace OWNER in {workflow} with the GitHub user or organisation that hosts the "
        "hillgate repository that you installed from. The workflow cannot start until you do."
    )


def _needs_judge(dataset: Dataset) -> bool:
    return any(service.calls_model for service in services_for(dataset.cases))


def _what_checks_need(dataset: Dataset, config: str) -> Iterator[str]:
    if not types_in(dataset.cases):
        yield (
            f"These cases have no checks, so only changes are seen. To check them, add assertions, "
            f"or set metrics in {config}."
        )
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
