"""An agent served by Google's Agent Development Kit: a session for each attempt, then /run_sse."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from hillgate.agents import replies
from hillgate.agents.base import Agent, Attempt, Launch, Session
from hillgate.agents.endpoint import Endpoint
from hillgate.agents.stops import stop_reason_in
from hillgate.agents.workspaces import refuse_over_http
from hillgate.results.model import Case, Reply, ToolCall, Usage
from hillgate.system.errors import AgentError, HillgateError
from hillgate.system.net.events import json_events
from hillgate.system.net.model_replies import SHAPE_ERRORS, Json

_OTHER_PROTOCOL = "Use 'protocol: jsonl' or an OpenAI-compatible agent."
_NOT_ADK = "The reply is not from an ADK API server. Check agent-url and agent-api."
# ADK makes these calls by itself, and leaves them out of its own trajectories.
FRAMEWORK_CALLS = ("adk_request_confirmation", "adk_request_credential")
_PRIVATE_STATE = re.compile("^temp:|credential")


class AdkAgent(Agent):
    def __init__(self, launch: Launch) -> None:
        options = launch.options
        if not options.agent_name:
            raise HillgateError("An ADK agent needs agent-name. Set it to the app's folder name.")
        self._app = options.agent_name
        self._endpoint = Endpoint(launch)

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        refuse_over_http(attempt.workspace)
        case = attempt.case
        # ADK shares `user:` state and memories among all the sessions of one user.
        user = case.user_id or f"hillgate-{uuid.uuid4().hex}"
        session, state = self._open_session(case, user)
        yield Session(lambda prompt: self._answer(user, session, state, prompt))

    def _open_session(self, case: Case, user: str) -> tuple[str, Json]:
        events = [_as_event(message, self._app) for message in case.earlier]
        body = {key: value for key, value in [("state", case.state), ("events", events)] if value}
        path = f"/apps/{quote(self._app, safe='')}/users/{quote(user, safe='')}/sessions"
        text, _ = self._endpoint.post(path, body)
        try:
            session = replies.parse_json(text)
            identity, seeded = str(session["id"]), len(session.get("events") or ())
            state = dict(session.get("state") or {})
        except SHAPE_ERRORS:
            raise AgentError(_NOT_ADK, stderr=text) from None
        if seeded < len(events):
            raise replies.cannot_carry("This ADK server", "earlier messages", "Upgrade google-adk.")
        return identity, state

    def _answer(self, user: str, session: str, state: Json, prompt: str) -> Reply:
        body = {
            "appName": self._app,
            "userId": user,
            "sessionId": session,
            "newMessage": {"role": "user", "parts": [{"text": prompt}]},
        }
        stream, seconds = self._endpoint.post("/run_sse", body)
        try:
            events = _events(stream)
            for event in events:
                state |= (event.get("actions") or {}).get("stateDelta") or {}
            return read_adk_events(events, state, seconds)
        except SHAPE_ERRORS:
            raise AgentError(_NOT_ADK, stderr=stream) from None


def _as_event(message: Json, app: str) -> Json:
    role, text = message["role"], message["content"]
    parts: list[Json] = [{"text": text}] if text else []
    if role == "assistant":
        calls = replies.read_tool_calls(message.get("tool_calls") or [])
        parts += [{"functionCall": {"name": call.name, "args": call.args}} for call in calls]
    elif role == "tool" and message.get("name"):
        parts = [{"functionResponse": {"name": message["name"], "response": {"result": text}}}]
    elif role != "user":
        what = "tool message without a 'name'" if role == "tool" else f"{role} message"
        raise replies.cannot_carry("An ADK session", what, _OTHER_PROTOCOL)
    return {
        "author": "user" if role == "user" else message.get("author") or app,
        "content": {"role": "model" if role == "assistant" else "user", "parts": parts},
    }


def _events(stream: str) -> list[Json]:
    events = json_events(stream, replies.parse_json)
    # A partial event is a streamed piece of a later, whole one.
    whole = [event for event in events if not event.get("partial")]
    if not whole:
        raise AgentError("The agent's stream ended without a whole event.", stderr=stream)
    return whole


def read_adk_events(events: list[Json], state: Json, seconds: float) -> Reply:
    output, error, stop_reason = "", None, None
    calls: list[ToolCall] = []
    unanswered: dict[tuple[Any, str], ToolCall] = {}
    for event in events:
        parts = (event.get("content") or {}).get("parts") or []
        requested = [part["functionCall"] for part in parts if part.get("functionCall")]
        for written, call in zip(requested, replies.read_tool_calls(requested), strict=True):
            calls += [call] * (call.name not in FRAMEWORK_CALLS)
            unanswered[written.get("id"), call.name] = call
        for response in filter(None, (part.get("functionResponse") for part in parts)):
            if answered := unanswered.pop((response.get("id"), response["name"]), None):
                answered.result = response.get("response")
        text = replies.content_text([part for part in parts if not part.get("thought")])
        stopped = stop_reason_in(event)
        if stopped or (text and not requested):
            output, error, stop_reason = text, None, stopped
        # ADK also files a stop reason as the event's error.
        if not (stopped and event.get("errorCode") == stopped):
            error = (
                event.get("error") or event.get("errorMessage") or event.get("errorCode") or error
            )
    if error:
        raise replies.reported(error)
    usages = [used for event in events if (used := replies.read_usage(event.get("usageMetadata")))]
    total = Usage(sum(u.input_tokens for u in usages), sum(u.output_tokens for u in usages))
    return Reply(
        replies.answer_text(output),
        calls,
        usage=total if usages else None,
        latency_seconds=seconds,
        # ADK keeps its tools' OAuth tokens in the state, and results are uploaded.
        state={key: value for key, value in state.items() if not _PRIVATE_STATE.search(key)},
        stop_reason=stop_reason,
    )
