"""The Python API. Import it from `hillgate` itself."""

import difflib
from collections.abc import Callable
from contextlib import ExitStack, closing
from os import PathLike
from pathlib import Path
from typing import Any

from hillgate.agents.in_process import CallableAgent
from hillgate.errors import HillgateError
from hillgate.options import OPTIONS
from hillgate.outputs import lock_outputs, write_outputs
from hillgate.results import Run
from hillgate.settings import AGENT_CHOICES, load_settings
from hillgate.storage import load_run
from hillgate.wiring.local import local_context, output_for, run_locally

__all__ = ["Run", "evaluate", "load_results"]

_NAMES = {option.attribute: name for name, option in OPTIONS.items() if option.where != "action"}
_NEED_OUT = {"junit-out", "report-out", "resume"}


def evaluate(
    dataset: str | PathLike[str], agent: Callable[..., Any] | None = None, **options: Any
) -> Run:
    """Does what `hillgate run` does, and returns the run with the attributes of results.json.

    `agent` gets each prompt, and `messages` if it has that parameter. The options are the flags
    in snake case. Files are written only with `out` or `archive`. Bad input raises HillgateError;
    a failed gate is only the run's `verdict`.
    """
    if not isinstance(dataset, str | PathLike):
        raise HillgateError("dataset must be the path of a file or a folder, or a glob.")
    settings = load_settings(_by_flag(options) | {"dataset": dataset})
    given = settings.given.keys()
    output = output_for(settings) if given & {"out", "archive"} else None
    if not output and (names := [name for name in _NEED_OUT if settings.given.get(name)]):
        raise HillgateError(f"{names[0].replace('-', '_')} needs files. Give out as well.")
    if agent is not None and (not callable(agent) or given & AGENT_CHOICES):
        raise HillgateError("Give one agent: a callable as agent, or an option such as command.")
    if agent is not None and settings.given.get("control", "off") != "off":
        raise HillgateError("A control runs the base's own agent. Give command, not a callable.")
    context = local_context(settings)
    with ExitStack() as stack:
        if output:
            stack.enter_context(lock_outputs(output))
        # After an exception here, tries that are still running must not start others.
        stack.callback(context.stop.set)
        seconds = settings.agent.timeout_seconds
        own = stack.enter_context(closing(CallableAgent(agent, seconds))) if agent else None
        outcome = run_locally(settings, context, output, own, _name_of(agent))
        if output:
            write_outputs(outcome, output)
    return outcome.run


def load_results(path: str | PathLike[str]) -> Run:
    """Reads a results.json of any released format, or the one in a folder."""
    return load_run(Path(path))


def _by_flag(options: dict[str, Any]) -> dict[str, Any]:
    for name in options.keys() - _NAMES.keys():
        close = difflib.get_close_matches(name, _NAMES, n=1)
        cure = f"Did you mean '{close[0]}'?" if close else "See 'hillgate run --help'."
        raise HillgateError(f"'{name}' is not an option of evaluate. {cure}")
    return {_NAMES[n]: list(v) if isinstance(v, tuple | set) else v for n, v in options.items()}


def _name_of(agent: object) -> str:
    named: Any = agent if hasattr(agent, "__qualname__") else type(agent)
    return f"{named.__module__}:{named.__qualname__}"
