"""The interceptor that changes an agent's requests on their way to the model."""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.call_log import CallLog
from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.agents.relay.interceptors import Send
from hillgate.agents.relay.playback import RequestEdit
from hillgate.system.net.model_replies import SHAPE_ERRORS, Json

# These are refused in a request that declares no tool.
_NEED_TOOLS = ("tools", "tool_choice", "parallel_tool_calls", "toolConfig", "tool_config")


class Editor:
    def __init__(self, edit: RequestEdit | None, log: CallLog) -> None:
        self.edited: list[ModelRequest] = []
        self._edit, self._log = edit, log

    def __call__(self, request: ModelRequest, send: Send) -> Response:
        if not self._edit:
            return send(request)
        earlier = self._log.calls if self._edit.emptied_tools else ()
        replies = (call.reply for call in earlier if call.done.is_set())
        names = {c.id: c.name for reply in replies if reply for c in reply.calls if c.id}
        sent = edited(request, self._edit, names)
        if sent is not request:
            self.edited.append(sent)
        return send(sent)


def edited(request: ModelRequest, edit: RequestEdit, names: dict[str, str]) -> ModelRequest:
    """The very same request if nothing applies. `names` has the tools of earlier calls, by id."""
    api = request.api
    if not (api and api.converses):
        return request
    try:
        body = request.parse()
        path = api.swap_model(request.path, body, edit.model) if edit.model else request.path
        if edit.system:
            _rewrite_system(api, body, edit.system)
        _drop_tools(api, body, edit.dropped_tools)
        _empty_results(api, body, edit.emptied_tools, dict(names))
    except SHAPE_ERRORS:
        return request
    if (path, body) == (request.path, request.parse()):
        return request
    return replace(request, path=path, body=msgspec.json.encode(body))


def _rewrite_system(api: ModelApi, body: Json, rewrite: Callable[[str], str]) -> None:
    slots = api.texts(body, "system")
    before = "\n".join(slot.get() for slot in slots)
    if slots and (after := rewrite(before)) != before:
        # Anthropic refuses a blank part, so a part that is left with nothing keeps a full stop.
        for slot in slots:
            slot.put(after if slot is slots[0] and after.strip() else ".")


def _drop_tools(api: ModelApi, body: Json, dropped: frozenset[str]) -> None:
    found = [tool for tool in api.tools(body) if tool.name in dropped]
    for tool in found:
        tool.among.remove(tool.declaration)
    if found and not any(api.tools(body)):
        for key in _NEED_TOOLS:
            body.pop(key, None)


def _empty_results(
    api: ModelApi, body: Json, emptied: frozenset[str], names: dict[str, str]
) -> None:
    for step in api.steps(body):
        if step.kind == "tool_call":
            names[step.call_id] = step.name or ""
        elif step.kind == "tool_result" and (step.name or names.get(step.call_id)) in emptied:
            step.content.put({} if isinstance(step.content.get(), dict) else "")
