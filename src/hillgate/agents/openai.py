"""An agent behind an OpenAI-compatible chat completions endpoint."""

from collections.abc import Iterator
from contextlib import contextmanager

from hillgate.agents import replies
from hillgate.agents.base import Agent, Attempt, Launch, Session
from hillgate.agents.chat import Request, chat_session
from hillgate.agents.endpoint import Endpoint
from hillgate.agents.stops import stop_reason_in
from hillgate.results.model import Reply
from hillgate.system.errors import AgentError
from hillgate.system.net.refusals import reported_reason


class OpenAiAgent(Agent):
    def __init__(self, launch: Launch) -> None:
        options = launch.options
        self._endpoint = Endpoint(launch)
        self._model = {"model": options.agent_name} if options.agent_name else {}

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        if attempt.case.state:
            raise replies.cannot_carry_state("The OpenAI API")
        yield chat_session(attempt.case, self._answer)

    def _answer(self, request: Request) -> Reply:
        body = {**self._model, "messages": request["messages"]}
        return _read_completion(*self._endpoint.post("/chat/completions", body))


def _read_completion(text: str, seconds: float) -> Reply:
    try:
        completion = replies.parse_json(text)
        choice = completion["choices"][0]
        message = choice["message"]
        content = message.get("content") or message.get("refusal")
    except (ValueError, LookupError, TypeError, AttributeError):
        if said := reported_reason(text):
            raise replies.reported(said) from None
        reason = "The agent's reply is not a chat completion. Check agent-url and agent-api."
        raise AgentError(reason, stderr=text) from None
    if error := completion.get("error") or choice.get("error"):
        raise replies.reported(error)
    # Older servers report one call, as function_call.
    older = [message["function_call"]] if message.get("function_call") else []
    return Reply(
        output=replies.answer_text(replies.content_text(content)),
        tool_calls=replies.read_tool_calls(message.get("tool_calls") or older),
        usage=replies.read_usage(completion.get("usage")),
        latency_seconds=seconds,
        stop_reason=stop_reason_in(completion),
    )
