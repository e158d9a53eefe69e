"""Reads request logs and exported traces as conversations."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hillgate.evals.datasets.drafts import FieldError
from hillgate.evals.datasets.grid import read_grid
from hillgate.evals.datasets.logs.conversations import Conversation, attempted
from hillgate.evals.datasets.logs.messages import first_of, messages_in
from hillgate.evals.datasets.logs.spans import Span, conversations_in, spans_in
from hillgate.system.documents import read_text, spelling
from hillgate.system.documents.json_syntax import parse_json
from hillgate.system.documents.tree import Document, settle
from hillgate.system.errors import HillgateError


def read_log(path: Path) -> list[Conversation]:
    """One for each logged call or trace, also if it cannot be read."""
    calls: list[Conversation] = []
    spans: list[Span] = []
    by_response: dict[str, Conversation] = {}
    for line, entry in _entries(path):
        with attempted(f"{path}:{line}") as call:
            if isinstance(entry, HillgateError):
                raise FieldError("", "the line is not JSON, and may have been cut short.")
            if found := list(spans_in(entry, call.place)):
                spans += found
                continue
            _read_call(entry, call, by_response)
        calls.append(call)
    if not (calls or spans):
        raise HillgateError(f"{path} holds no conversation. Give a request log or traces, as JSON.")
    return calls + list(conversations_in(spans))


def _entries(path: Path) -> Iterator[tuple[int, Any]]:
    text = read_text(path)
    if path.suffix.lower() in (".csv", ".tsv") and (grid := read_grid(text, str(path), fit=len)):
        for line, cells in grid.rows:
            yield line, {k: v for k, v in zip(grid.header.cells, cells, strict=False) if v}
        return
    document = _parsed(text, path)
    if not isinstance(document, HillgateError):
        data = settle(document.data)
        is_one = not isinstance(data, list) or any(
            isinstance(m, dict) and "role" in m for m in data
        )
        yield from [(1, data)] if is_one else zip(document.lines(None), data, strict=False)
    elif isinstance(_parsed(text.strip().partition("\n")[0], path), HillgateError):
        raise document
    else:
        # One damaged line does not spoil a log of JSON Lines.
        for line, written in enumerate(text.split("\n"), 1):
            if written.strip():
                one = _parsed(written, path)
                yield line, one if isinstance(one, HillgateError) else settle(one.data)


def _parsed(text: str, path: Path) -> Document | HillgateError:
    try:
        return parse_json(text, str(path), nan_is_null=True)
    except HillgateError as error:
        return error


def _read_call(entry: Any, call: Conversation, by_response: dict[str, Conversation]) -> None:
    """A request and its response, apart or in one object, or a whole conversation."""
    entry = entry if isinstance(entry, dict) else {"messages": entry}
    request = _body(first_of(entry, "request", "request_body", "body") or entry)
    response = _body(first_of(entry, "response", "response_body"))
    if response is None and entry.keys() & {"choices", "output"}:
        response = entry
    call.id = spelling.text(first_of(entry, "id", "conversation_id"))
    if earlier := first_of(request, "previous_response_id"):
        if earlier not in by_response:
            raise FieldError("previous_response_id", "the log lacks the call that this continues.")
        call.messages += by_response[earlier].messages
    asked = messages_in(request, "user")
    # The Responses API wants the instructions again with every call.
    call.messages += [m for m in asked if not (m["role"] == "system" and m in call.messages)]
    call.messages += messages_in(response, "assistant")
    if id := first_of(response, "id"):
        by_response[id] = call


def _body(value: Any) -> Any:
    """A proxy logs the HTTP message, whose body may be text."""
    value = first_of(value, "body") or value
    return unpacked if isinstance(unpacked := spelling.unpacked(value), dict | list) else value
