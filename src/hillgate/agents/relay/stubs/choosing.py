"""Which of a case's stubs a tool call gets."""

import re
from collections.abc import Sequence
from typing import Any

from hillgate.results.model import EVERY_TOOL, Stub
from hillgate.system.json_values import same
from hillgate.system.net.model_replies import arguments

# Frameworks send a hand-off or a final answer as a tool call, and cannot go on without it.
# pydantic-ai adds a class's name to final_result where an answer may be of several types.
_FINAL_ANSWER = re.compile(r"final_result(_[A-Z]\w*)?|final_answer|set_model_response")
_HAND_OFF = re.compile(r"transfer_(back_)?to_.+")


def is_final_answer(tool: str) -> bool:
    return bool(_FINAL_ANSWER.fullmatch(tool))


def may_be_hand_off(tool: str) -> bool:
    """Only a call's arguments can tell: `transfer_to_savings` has an amount."""
    return bool(_HAND_OFF.fullmatch(tool))


def stub_for(stubs: Sequence[Stub], tool: str, args: Any) -> Stub | None:
    names_at_most_an_agent = isinstance(args, dict) and args.keys() <= {"agent_name"}
    is_frameworks = is_final_answer(tool) or (may_be_hand_off(tool) and names_at_most_an_agent)
    names = (tool,) if is_frameworks else (tool, EVERY_TOOL)
    return next((stub for stub in stubs if stub.tool in names and _fits(stub, args)), None)


def _fits(stub: Stub, args: Any) -> bool:
    """A framework may repair or convert the model's arguments, and then run the tool."""
    if not isinstance(args, dict):
        return stub.answers or not stub.when
    return same(stub.when, _quoted_like(stub.when, args), extra_keys=True)


def _quoted_like(wanted: Any, given: Any) -> Any:
    """Only a text that faces another type is read as JSON, so "3.10" is not "3.1"."""
    if isinstance(wanted, str) != isinstance(given, str) and "" not in (wanted, given):
        if isinstance(wanted, str):
            return wanted if same(arguments(wanted), given) else given
        given = arguments(given)
    if isinstance(wanted, dict) and isinstance(given, dict):
        return {key: _quoted_like(wanted[key], given[key]) for key in wanted if key in given}
    if isinstance(wanted, list) and isinstance(given, list) and len(wanted) == len(given):
        return list(map(_quoted_like, wanted, given))
    return given
