"""An agent behind an OpenAI-compatible chat completions endpoint."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hillgate.agents import replies
from hillgate.agents.base import Agent, Attempt, Launch, Session
from hillgate.agents.chat import Request, chat_session
from hillgate.agents.endpoint import Endpoint
from hillgate.agents.stops import stop_reason_in
from hillgate.agents.workspaces import refuse_over_http
from hillgate.results.model import Reply, ToolCall, Usage
from hillgate.system.errors import AgentError
from hillgate.system.net.chat_completions import read_completion
from hillgate.system.net.events import json_events
from hillgate.system.net.model_replies import SHAPE_ERRORS, ModelReply
from hillgate.system.net.prices import price_of
from hillgate.system.net.refusals import reported_reason


class OpenAiAgent(Agent):
    def __init__(self, launch: Launch) -> None:
        self._options, self._endpoint = launch.options, Endpoint(launch)
        if model := self._options.agent_name:
            launch.resources.ledger.expect(model, self._options.agent_url)

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        refuse_over_http(attempt.workspace)
        if attempt.case.state:
            raise replies.cannot_carry_state("The OpenAI API")
        yield chat_session(attempt, self._answer)

    def _answer(self, request: Request) -> Reply:
        options = self._options
        model = {"model": options.agent_name} if options.agent_name else {}
        body = {**model, "messages": request["messages"], "stream": False}
        text, seconds = self._endpoint.post("/chat/completions", body)
        completion = _completion_in(text)
        tokens = completion.tokens
        names = [name for name in (options.agent_name, completion.model) if isinstance(name, str)]
        return Reply(
            output=replies.answer_text(completion.text or completion.refusal),
            tool_calls=[ToolCall(str(c.name), replies.storable(c.args)) for c in completion.calls],
            usage=Usage(tokens.input, tokens.output) if tokens else None,
            latency_seconds=seconds,
            cost_usd=price_of(tokens, names, options.agent_url, options.prices or {}),
            stop_reason=stop_reason_in({"stop_reason": completion.stop_reason}),
        )


def _completion_in(text: str) -> ModelReply:
    with suppress(*SHAPE_ERRORS):
        if completion := read_completion(json_events(text, replies.parse_json)):
            return completion
    if said := reported_reason(text):
        raise replies.reported(said)
    reason = "The agent's reply is not a chat completion, or its stream broke off."
    raise AgentError(f"{reason} Check agent-url and agent-api.", stderr=text)
