"""Describes what produced a run, and the settings that it is judged by."""

import dataclasses
import shlex
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from typing import Any

from hillgate import __version__
from hillgate.errors import HillgateError
from hillgate.model import Dataset
from hillgate.options import OPTIONS, GateOptions, SamplingOptions, Settings
from hillgate.pipeline.context import Context
from hillgate.pipeline.selection import describe_selection
from hillgate.redaction.storable import Recorder
from hillgate.regression.evidence import default_rerun_budget
from hillgate.results import Gate, Role, Sampling, Source

_REPRODUCING_GROUPS = {"config", "dataset", "agent", "sampling", "grading", "gate"}
_PARTICULAR_TO_ONE_RUN = {"shard", "resume", "failed"}


def describe(dataset: Dataset, case_count: int, settings: Settings, context: Context) -> Source:
    redacted = context.redactor.text
    selection, agent = describe_selection(settings.dataset), describe_agent(settings, redacted)
    return Source(
        tool_version=__version__,
        created_at=now(),
        dataset=redacted(dataset.path),
        dataset_hash=dataset.hash,
        dataset_version=dataset.version and redacted(dataset.version),
        case_count=case_count,
        agent=agent,
        role=role_of(settings, context),
        commit=context.commit,
        branch=context.branch and redacted(context.branch),
        suite=settings.action.suite and redacted(settings.action.suite),
        shard=settings.dataset.shard,
        selection=selection and redacted(selection),
        reproduce=_reproduce(settings, context),
    )


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="microseconds")


def role_of(settings: Settings, context: Context) -> Role:
    as_baseline = settings.baseline.as_baseline and context.role == "local"
    return "baseline" if as_baseline else context.role


def describe_agent(settings: Settings, redacted: Callable[[str], str]) -> str | None:
    agent = settings.agent
    if agent.agent_url:
        return redacted(f"{agent.agent_api} {agent.agent_url} {agent.agent_name or ''}".strip())
    # Quoting comes second, as it can change how a secret is spelt.
    return shlex.join(map(redacted, agent.command)) or None


def gate_of(options: GateOptions) -> Gate:
    return Gate(**{k: v for k, v in dataclasses.asdict(options).items() if v is not None})


def sampling_of(options: SamplingOptions, case_count: int, *, can_rerun: bool) -> Sampling:
    if (options.min_passes or 0) > options.repeats:
        raise HillgateError(
            f"min-passes is {options.min_passes} but repeats is {options.repeats}, so no case "
            "could pass. Raise repeats or lower min-passes."
        )
    budget = default_rerun_budget(case_count) if options.max_reruns is None else options.max_reruns
    return Sampling(options.repeats, options.min_passes or options.repeats, budget * can_rerun)


def _reproduce(settings: Settings, context: Context) -> str:
    # A prompt template is part of every prompt.
    left_out = _PARTICULAR_TO_ONE_RUN | (
        {"prompt-template"} if settings.privacy.confidential else set()
    )
    words = ["hillgate", "run"]
    for name, option in OPTIONS.items():
        if name in settings.given and option.group in _REPRODUCING_GROUPS and name not in left_out:
            words += _flag(name, Recorder(context.redactor).value(settings.given[name]))
    command = shlex.join(words)
    folder = settings.action.working_directory
    return command if folder == "." else f"cd {shlex.quote(folder)} && {command}"


def _flag(name: str, value: Any) -> Iterator[str]:
    option = OPTIONS[name]
    if option.is_switch:
        yield f"--{name}" if value else f"--no-{name}"
        return
    if isinstance(value, dict):
        value = [f"{key}={item}".removeprefix("*=") for key, item in value.items()]
    elif not option.repeatable:
        value = [shlex.join(value) if isinstance(value, tuple) else value]
    for item in value:
        yield from (f"--{name}", str(item))
