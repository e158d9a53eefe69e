"""Describes what produced a run."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timezone
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from hillgate import __version__
from hillgate.results import Role, Source
from hillgate.results.model import Dataset
from hillgate.results.storable import Recorder
from hillgate.run.context import Context
from hillgate.run.options import OPTIONS, Settings
from hillgate.run.selection import Selection
from hillgate.system.redaction import Redactor

_REPRODUCING_GROUPS = {"config", "dataset", "agent", "sampling", "grading", "gate", "control"}
# A report adds the cases that it is about.
_PARTICULAR_TO_ONE_RUN = {"shard", "resume", "failed", "case", "paths-ignore", "blame"}


class Origin(Struct, frozen=True):
    """The fields of a Source that do not come from the dataset. They are redacted."""

    agent: str | None
    role: Role
    commit: str | None
    branch: str | None
    suite: str | None
    reproduce: str
    directory: str
    agent_is_callable: bool = False


def origin_of(settings: Settings, context: Context, redactor: Redactor) -> Origin:
    as_baseline = settings.baseline.as_baseline and context.role == "local"
    return Origin(
        agent=describe_agent(settings, redactor.text),
        role="baseline" if as_baseline else context.role,
        commit=context.commit,
        branch=context.branch and redactor.text(context.branch),
        suite=settings.action.suite and redactor.text(settings.action.suite),
        reproduce=_reproduce(settings, Recorder(redactor)),
        directory="" if (folder := settings.action.working_directory) == "." else folder,
    )


def describe(
    dataset: Dataset, case_count: int, selection: Selection, origin: Origin, redactor: Redactor
) -> Source:
    redacted = Recorder(redactor).value
    return Source(
        tool_version=__version__,
        created_at=now(),
        dataset=redacted(dataset.path),
        dataset_hash=dataset.hash,
        dataset_version=redacted(dataset.version),
        case_count=case_count,
        shard=selection.shard,
        selection=redacted(selection.describe()),
        tags=() if selection.ids else tuple(map(redactor.text, selection.tags)),
        **asdict(origin),
    )


def against(source: Source, baseline_flags: Sequence[str]) -> Source:
    """The source, with a command that compares with the same baseline."""
    if not (source.reproduce and baseline_flags):
        return source
    return replace(source, reproduce=f"{source.reproduce} {shlex.join(baseline_flags)}")


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="microseconds")


def describe_agent(settings: Settings, redacted: Callable[[str], str]) -> str | None:
    agent = settings.agent
    if agent.agent_url:
        return redacted(f"{agent.agent_api} {agent.agent_url} {agent.agent_name or ''}".strip())
    if agent.agent_function:
        return redacted(agent.agent_function)
    # Quoting comes second, as it can change how a secret is spelt.
    return shlex.join(map(redacted, agent.command)) or None


def _reproduce(settings: Settings, recorder: Recorder) -> str:
    # A template is part of every prompt.
    left_out = _PARTICULAR_TO_ONE_RUN | (
        {"prompt-template", "agent-body"} if settings.privacy.confidential else set()
    )
    words = ["hillgate", "run"]
    for name, option in OPTIONS.items():
        if name in settings.given and option.group in _REPRODUCING_GROUPS and name not in left_out:
            words += _flag(name, recorder.value(settings.given[name]))
    command = shlex.join(words)
    folder = settings.action.working_directory
    return command if folder == "." else f"cd {shlex.quote(folder)} && {command}"


def _flag(name: str, value: Any) -> Iterator[str]:
    option = OPTIONS[name]
    if option.is_switch:
        yield f"--{name}" if value else f"--no-{name}"
        return
    if isinstance(value, dict):
        spelt = {k: "/".join(map(str, v)) if isinstance(v, tuple) else v for k, v in value.items()}
        value = [f"{key}={item}".removeprefix("*=") for key, item in spelt.items()]
    elif not (option.repeatable and isinstance(value, tuple | list)):
        value = [shlex.join(value) if isinstance(value, tuple) else value]
    for item in value:
        yield from (f"--{name}", str(item))
