"""`agent-api: http`: an agent behind any endpoint that takes and returns JSON."""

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
            document = replies.parse_json(text)
        except ValueError:
            reason = "The agent's reply is not JSON. Check agent-url and agent-api."
            raise AgentError(reason, stderr=text) from None
        message = self._as_worker_reply(document)
        if not ("output" in message or message.get("error") or stop_reason_in(message)):
            raise AgentError(
                f"The agent's reply has nothing at '{self._output or 'output'}'. "
                "Set agent-output to the path of the answer.",
                stderr=text,
            )
        return replies.read_worker_reply({"output": None} | message, seconds, text)

    def _as_worker_reply(self, document: Any) -> dict[str, Any]:
        message = dict(document) if isinstance(document, dict) else {}
        if self._output:
            message = {key: message[key] for key in _BESIDE_THE_ANSWER if key in message}
            message["stop_reason"] = stop_reason_in(document)
            found = [one for one in json_paths.find(self._output, document) if one is not None]
            if found:
                message["output"] = "".join(map(replies.as_text, found))
        if self._calls:
            found = [one for one in json_paths.find(self._calls, document) if one is not None]
            calls = [call for one in found for call in (one if isinstance(one, list) else [one])]
            # A path with a slip in it must not read as "called nothing".
            message["tool_calls"] = calls if found else None
        return message


def _json_path(option: str, written: str | None) -> str | None:
    # Many tools write choices[0] as choices.0.
    path = written and re.sub(r"(?:^|\.)(\d+)(?=[.\[]|$)", r"[\1]", written)
    if path and (fault := json_paths.fault(path)):
        raise HillgateError(f"{option}: {fault}")
    return path
