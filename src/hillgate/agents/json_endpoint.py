"""`agent-api: http`: an agent behind any endpoint that takes JSON, and returns or streams it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hillgate.agents import replies
from hillgate.agents.base import Agent, Attempt, Launch, Session
from hillgate.agents.body_template import BodyTemplate
from hillgate.agents.chat import Request, chat_session
from hillgate.agents.endpoint import Endpoint
from hillgate.agents.stops import stop_reason_in
from hillgate.agents.workspaces import refuse_over_http
from hillgate.results.model import Case, Reply
from hillgate.system import json_paths
from hillgate.system.errors import AgentError, HillgateError
from hillgate.system.net.events import json_events, read_events

_DEFAULT_BODY = (
    '{"prompt": {{prompt}}, "messages": {{messages}}, "session_id": {{session_id}}, '
    '"turn": {{turn}}, "state": {{state}}}'
)
# A reply's keys that mean what a worker's do, wherever the answer is.
_BESIDE_THE_ANSWER = ("usage", "state", "metadata", "cost_usd", "error")


class JsonEndpointAgent(Agent):
    def __init__(self, launch: Launch) -> None:
        options = launch.options
        self._endpoint = Endpoint(launch)
        self._body = BodyTemplate(options.agent_body or _DEFAULT_BODY)
        self._output = _json_path("agent-output", options.agent_output)
        self._calls = _json_path("agent-tool-calls", options.agent_tool_calls)

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        refuse_over_http(attempt.workspace)
        self._require_placeholders(attempt.case)
        yield chat_session(attempt, self._answer)

    def _require_placeholders(self, case: Case) -> None:
        needs = [
            (case.earlier, "earlier messages", ["messages"]),
            (case.most_turns > 1, "several user turns", ["messages", "session_id"]),
            (case.state, "session state", ["state"]),
        ]
        for has, what, carriers in needs:
            if has and self._body.names.isdisjoint(carriers):
                wanted = " or ".join(f"{{{{{name}}}}}" for name in carriers)
                raise replies.cannot_carry("agent-body", what, f"Put {wanted} in it.")

    def _answer(self, request: Request) -> Reply:
        text, seconds = self._endpoint.post("", self._body.fill(request))
        try:
            message = self._read(text)
        except ValueError:
            reason = "The agent's reply is not JSON, or a stream of it."
            raise AgentError(f"{reason} Check agent-url and agent-api.", stderr=text) from None
        if not ("output" in message or message.get("error") or stop_reason_in(message)):
            raise AgentError(
                f"The agent's reply has nothing at '{self._output or 'output'}'. "
                "Set agent-output to the path of the answer.",
                stderr=text,
            )
        return replies.read_worker_reply({"output": None} | message, seconds, text)

    def _read(self, text: str) -> dict[str, Any]:
        """As a worker's reply. Raises ValueError."""
        try:
            document = replies.parse_json(text)
        except ValueError:
            return self._as_worker_reply(_events(text), self._output or "output", is_stream=True)
        return self._as_worker_reply([document], self._output, is_stream=False)

    def _as_worker_reply(
        self, events: list[Any], output: str | None, is_stream: bool
    ) -> dict[str, Any]:
        def find(path: str) -> list[Any]:
            # A path that starts with a bracket picks among a stream's events.
            documents = [events] if is_stream and path.startswith(("[", "$[")) else events
            found = (one for document in documents for one in json_paths.find(path, document))
            return [one for one in found if one is not None]

        message: dict[str, Any] = {}
        for event in (event for event in events if isinstance(event, dict)):
            keys = event.keys() & _BESIDE_THE_ANSWER if output else event.keys()
            earlier = {key: message[key] for key in ("error", "stop_reason") if message.get(key)}
            message |= {key: event[key] for key in keys if event[key] is not None or not output}
            message |= {"stop_reason": stop_reason_in(event), **earlier}
        if output and (found := find(output)):
            message["output"] = "".join(map(replies.as_text, found))
        if path := self._calls or (is_stream and not self._output and "tool_calls"):
            found = find(path)
            calls = [call for one in found for call in (one if isinstance(one, list) else [one])]
            # A path with a slip in it must not read as "called nothing".
            message["tool_calls"] = calls if found else None
        return message


def _events(stream: str) -> list[Any]:
    """Server-sent events or lines of JSON, with any failure under `error`. Raises ValueError."""
    sent = [event for event in read_events(stream) if event.data.strip() != "[DONE]"]
    if failures := [{"error": event.data} for event in sent if event.name == "error"]:
        return failures
    pieces = [event.data for event in sent if event.name in ("", "message")]
    if pieces and not any(re.match(r'\s*\{\s*"', piece) for piece in pieces):
        is_quoted = all(re.fullmatch('".*"', piece) for piece in pieces)
        return [{"output": replies.parse_json(one) if is_quoted else one} for one in pieces]
    if not (events := json_events(stream, replies.parse_json)):
        raise ValueError("no events")
    return [{"error": event} if _is_failure(event) else event for event in events]


def _is_failure(event: Any) -> bool:
    kind = isinstance(event, dict) and (event.get("type") or event.get("event"))
    return str(kind).lower() in ("error", "run_error")


def _json_path(option: str, written: str | None) -> str | None:
    # Many tools write choices[0] as choices.0.
    path = written and re.sub(r"(?:^|\.)(\d+)(?=[.\[]|$)", r"[\1]", written)
    if path and (fault := json_paths.fault(path)):
        raise HillgateError(f"{option}: {fault}")
    return path
