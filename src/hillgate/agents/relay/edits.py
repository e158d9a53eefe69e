"""Changes an agent's requests on their way to the model."""

import dataclasses
from collections.abc import Callable

import msgspec

from hillgate.agents.relay.calls import ModelRequest
from hillgate.agents.relay.playback import RequestEdit
from hillgate.agents.relay.wire.base import MISSHAPEN, Json, Wire

# These are refused in a request that declares no tool.
_NEED_TOOLS = ("tools", "tool_choice", "parallel_tool_calls", "toolConfig", "tool_config")


def edited(request: ModelRequest, edit: RequestEdit, names: dict[str, str]) -> ModelRequest:
    """The very same request if nothing applies. `names` has the tools of earlier calls, by id."""
    wire = request.wire
    if not (wire and wire.converses):
        return request
    try:
        body = request.parse()
        path = wire.swap_model(request.path, body, edit.model) if edit.model else request.path
        if edit.system:
            _rewrite_system(wire, body, edit.system)
        _drop_tools(wire, body, edit.dropped_tools)
        _empty_results(wire, body, edit.emptied_tools, dict(names))
    except MISSHAPEN:
        return request
    if (path, body) == (request.path, request.parse()):
        return request
    return dataclasses.replace(request, path=path, body=msgspec.json.encode(body))


def _rewrite_system(wire: Wire, body: Json, rewrite: Callable[[str], str]) -> None:
    slots = list(wire.system(body))
    before = "\n".join(slot.get() for slot in slots)
    if slots and (after := rewrite(before)) != before:
        # Anthropic refuses a blank part, so a part that is left with nothing keeps a full stop.
        for slot in slots:
            slot.put(after if slot is slots[0] and after.strip() else ".")


def _drop_tools(wire: Wire, body: Json, dropped: frozenset[str]) -> None:
    found = [tool for tool in wire.tools(body) if tool.name in dropped]
    for tool in found:
        tool.among.remove(tool.declaration)
    if found and not any(wire.tools(body)):
        for key in _NEED_TOOLS:
            body.pop(key, None)


def _empty_results(wire: Wire, body: Json, emptied: frozenset[str], names: dict[str, str]) -> None:
    for id, name, result in wire.mentions(body):
        if result is None:
            names[id.get()] = name or ""
        elif (name or names.get(id.get())) in emptied:
            result.put({} if isinstance(result.get(), dict) else "")
