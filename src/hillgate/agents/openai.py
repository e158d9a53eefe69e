"""An agent behind an OpenAI-compatible chat completions endpoint."""

from collections.abc import Iterator
from contextlib import contextmanager

from hillgate.agents import replies
from hillgate.agents.base import Agent, Attempt, Launch, Session
from hillgate.agents.chat import Request, chat_session
from hillgate.agents.endpoint import Endpoint
from hillgate.agents.stops import stop_reason_in
from hillgate.agents.workspaces import refuse_over_http
from hillgate.results.model import Reply, ToolCall
from hillgate.system.errors import AgentError
from hillgate.system.net.chat_completions import read_completion
from hillgate.system.net.events import json_events
from hillgate.system.net.model_replies import SHAPE_ERRORS
from hillgate.system.net.refusals import reported_reason


class OpenAiAgent(Agent):
    def __init__(self, launch: Launch) -> None:
        options = launch.options
        self._endpoint = Endpoint(launch)
        self._model = {"model": options.agent_name} if options.agent_name else {}

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        refuse_over_http(attempt.workspace)
        if attempt.case.state:
            raise replies.cannot_carry_state("The OpenAI API")
        yield chat_session(attempt, self._answer)

    def _answer(self, request: Request) -> Reply:
        body = {**self._model, "messages": request["messages"], "stream": False}
        return _read_reply(*self._endpoint.post("/chat/completions", body))


def _read_reply(text: str, seconds: float) -> Reply:
    try:
        events = json_events(text, replies.parse_json)
        completion = read_completion(events)
    except SHAPE_ERRORS:
        completion = None
    if not completion:
        if said := reported_reason(text):
            raise replies.reported(said)
        reason = "The agent's reply is not a chat completion, or its stream broke off."
        raise AgentError(f"{reason} Check agent-url and agent-api.", stderr=text)
    usages = (event["usage"] for event in reversed(events) if event.get("usage"))
    return Reply(
        output=replies.answer_text(completion.text or completion.refusal),
        tool_calls=[ToolCall(str(c.name), replies.storable(c.args)) for c in completion.calls],
        usage=replies.read_usage(next(usages, None)),
        latency_seconds=seconds,
        stop_reason=stop_reason_in({"stop_reason": completion.stop_reason}),
    )
