"""Why a model stopped, when that was not because it had finished."""

from typing import Any

from hillgate.results.model import Reply
from hillgate.system.errors import AgentError
from hillgate.system.reasoning import after_reasoning

_KEYS = ("stop_reason", "stopReason", "finish_reason", "finishReason", "done_reason")
# Any other reason counts as a cut, so that a provider's new filter cannot pass for an answer.
_FINISHED = {
    *("stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed"),
    *("tool_calls", "tool_call", "tool_use", "function_call"),
    *("", "unknown", "finish_reason_unspecified"),
}


def stop_reason_in(reply: Any) -> str | None:
    """Reads a model API's reply, an ADK event or a worker's line. None means that it finished."""
    if not isinstance(reply, dict):
        return None
    choices = reply.get("choices") or reply.get("candidates")
    if isinstance(choices, list):
        return stop_reason_in(choices[0])
    details = reply.get("incomplete_details")
    given = [*map(reply.get, _KEYS), details.get("reason") if isinstance(details, dict) else None]
    reason = next((word for word in given if isinstance(word, str)), "")
    return None if reason.lower().replace("-", "_") in _FINISHED else reason


def require_answer(reply: Reply) -> Reply:
    """An empty answer would pass every check for absence, so a cut-off one is an error."""
    if reply.stop_reason and not after_reasoning(reply.output).strip():
        raise AgentError(
            f"The agent's model stopped before it answered (stop reason: {reply.stop_reason}).",
            kind="cut_off",
        )
    return reply
