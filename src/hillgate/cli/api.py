"""The Python API. Import it from `hillgate` itself."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from numbers import Number
from os import PathLike
from pathlib import Path
from typing import Any

from hillgate.agents.function_worker import is_agent
from hillgate.agents.in_process import CallableAgent
from hillgate.cli.local import local_context, output_for, run_locally
from hillgate.results import Run
from hillgate.results.on_disk import in_memory
from hillgate.run.imported import load_or_import
from hillgate.run.options import OPTIONS
from hillgate.run.outputs import lock_outputs, write_outputs
from hillgate.run.settings import AGENT_CHOICES, load_settings
from hillgate.system import values
from hillgate.system.errors import HillgateError
from hillgate.system.text import did_you_mean

_NAMES = {option.attribute: name for name, option in OPTIONS.items() if option.where != "action"}
_NEED_OUT = {"junit-out", "report-out", "resume"}
_NEED_A_PROCESS = ("control", "capture", "replay")


def evaluate(dataset: str | PathLike[str], agent: Any = None, **options: Any) -> Run:
    """Does what `hillgate run` does, and returns the run with the attributes of results.json.

    `agent` is a function or a framework's agent, as for `agent-function`. The options are the
    flags in snake case. Files are written only with `out` or `archive`. Bad input raises
    HillgateError; a failed gate is only the run's `verdict`.
    """
    if not isinstance(dataset, str | PathLike):
        raise HillgateError("dataset must be the path of a file or a folder, or a glob.")
    settings = load_settings(_by_flag(options) | {"dataset": os.fspath(dataset)})
    given = settings.given.keys()
    output = output_for(settings) if given & {"out", "archive"} else None
    if not output and (names := [name for name in _NEED_OUT if settings.given.get(name)]):
        raise HillgateError(f"{names[0].replace('-', '_')} needs files. Give out as well.")
    if agent is not None:
        _check_callable(agent, settings.given)
    context = local_context(settings)
    with ExitStack() as stack:
        if output:
            stack.enter_context(lock_outputs(output))
        # After an exception here, tries that are still running must not start others.
        stack.callback(context.stop.set)
        seconds = settings.agent.timeout_seconds
        own = None if agent is None else stack.enter_context(closing(CallableAgent(agent, seconds)))
        outcome = run_locally(settings, context, output, own, _name_of(agent))
        if output:
            write_outputs(outcome, output)
    return in_memory(outcome.run)


def load_results(path: str | PathLike[str]) -> Run:
    """Reads a results.json of any released format, or the one in a folder."""
    if not isinstance(path, str | PathLike):
        raise HillgateError("path must be the path of a results.json, or of its folder.")
    return load_or_import(Path(path))


def _check_callable(agent: object, given: Mapping[str, Any]) -> None:
    if not is_agent(agent) or given.keys() & AGENT_CHOICES:
        raise HillgateError("Give one agent: a callable as agent, or an option such as command.")
    for name in _NEED_A_PROCESS:
        if given.get(name, False) not in (False, "off"):
            raise HillgateError(
                f"{name} needs an agent that hillgate starts. Give agent_function or command, "
                "not a callable."
            )


def _by_flag(options: dict[str, Any]) -> dict[str, Any]:
    for name in options.keys() - _NAMES.keys():
        cure = did_you_mean(name, _NAMES, "See 'hillgate run --help'.")
        raise HillgateError(f"'{name}' is not an option of evaluate. {cure}")
    return {_NAMES[name]: _as_in_a_config(name, value) for name, value in options.items()}


def _as_in_a_config(name: str, value: Any) -> Any:
    """An option's parser takes any object for text, so out=False would make a folder 'False'."""
    is_switch = OPTIONS[_NAMES[name]].parse in (values.boolean, values.control)
    match value:
        case None | str() | Number() | dict() if is_switch or not isinstance(value, bool):
            return value
        case PathLike():
            return os.fspath(value)
        case Iterable() if not isinstance(value, bytes):
            return [_as_in_a_config(name, item) for item in value]
    raise HillgateError(
        f"{name} cannot be of type {type(value).__name__}. Give what its flag takes, as text, a "
        "number, a path or a list, or None to leave it unset."
    )


def _name_of(agent: object) -> str:
    named: Any = agent if hasattr(agent, "__qualname__") else type(agent)
    return f"{getattr(named, '__module__', 'builtins')}:{named.__qualname__}"
