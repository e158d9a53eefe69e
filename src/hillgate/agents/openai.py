"""An agent behind an OpenAI-compatible chat completions endpoint."""

from hillgate.agents import replies
from hillgate.agents.base import Agent, Launch
from hillgate.agents.chat import Messages, replay
from hillgate.agents.endpoint import Endpoint
from hillgate.errors import AgentError
from hillgate.model import Case, Reply


class OpenAiAgent(Agent):
    def __init__(self, launch: Launch) -> None:
        options = launch.options
        self._endpoint = Endpoint(options, launch.environ)
        self._model = {"model": options.agent_name} if options.agent_name else {}

    def converse(self, case: Case) -> tuple[Reply, ...]:
        if case.state:
            raise replies.cannot_carry_state("The OpenAI API")
        return replay(case, self._answer)

    def _answer(self, messages: Messages) -> Reply:
        body = {**self._model, "messages": messages}
        return _read_completion(*self._endpoint.post("/chat/completions", body))


def _read_completion(text: str, seconds: float) -> Reply:
    try:
        completion = replies.parse_json(text)
        choice = completion["choices"][0]
        message = choice["message"]
        content = message.get("content") or message.get("refusal")
    except (ValueError, LookupError, TypeError, AttributeError):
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
    )
