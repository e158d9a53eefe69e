"""Which of a case's stubs a tool call gets."""

import re
from collections.abc import Sequence
from typing import Any

from hillgate.results.model import EVERY_TOOL, Stub
from hillgate.system.json_values import same

# Frameworks send a hand-off or a final answer as a tool call, and cannot go on without it.
_HAND_OFF = re.compile(r"transfer_(back_)?to_")
_FINAL_ANSWER = re.compile(r"final_(result|answer)|set_model_response")


def stub_for(stubs: Sequence[Stub], name: str, args: Any) -> Stub | None:
    for stub in stubs:
        is_named = stub.tool == name or (stub.tool == EVERY_TOOL and not _is_frameworks(name, args))
        # A framework may repair arguments that are not JSON, and then run the tool.
        if is_named and (not isinstance(args, dict) or same(stub.when, args, extra_keys=True)):
            return stub
    return None


def _is_frameworks(name: str, args: Any) -> bool:
    """A hand-off names at most an agent, where `transfer_to_savings` has an amount."""
    names_an_agent = isinstance(args, dict) and args.keys() <= {"agent_name"}
    return bool(_FINAL_ANSWER.match(name) or (_HAND_OFF.match(name) and names_an_agent))
