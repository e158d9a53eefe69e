"""Holds a reply back until it is known which tools it could make the agent run."""

from collections.abc import Callable

from hillgate.agents.relay.calls import TOOL_CALL_SIGN, ModelRequest, Response
from hillgate.agents.relay.interceptors import Blocked
from hillgate.agents.relay.unseen import written_calls
from hillgate.system.net.model_replies import ModelReply
from hillgate.system.net.refusals import reported_reason
from hillgate.system.net.replies import NetworkError


def held_reply(
    request: ModelRequest, response: Response, must_not_run: Callable[[str], bool]
) -> tuple[bytes, ModelReply | None]:
    """The body, and its reply unless it is the provider's error.

    Raises Blocked or NetworkError if it may hold a call beyond those that the reply lists.
    """
    body = response.read()
    reply = request.read_reply(body) if response.is_ok else None
    written = next(filter(must_not_run, written_calls(request, reply, body)), None)
    if reply and written:
        raise Blocked(
            f"The model wrote a call of {written} as text, which the agent might have run, so "
            "the agent got no reply."
        )
    if reply:
        return body, reply
    if response.is_ok and not reported_reason(body.decode(errors="replace")):
        raise Blocked("The model's reply could not be read, and may hold any tool call.")
    if written or (response.is_ok and TOOL_CALL_SIGN.search(body)):
        raise NetworkError("the reply ended in an error, after it had begun a tool call")
    return body, None
