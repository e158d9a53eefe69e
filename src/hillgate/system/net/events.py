"""Server-sent events, as the HTML standard defines them, and replies that are made of JSON."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

# Not `splitlines`, which also splits at characters that JSON leaves unescaped, such as U+2028.
_LINE_END = re.compile(r"\r\n|\r|\n")


class Event(NamedTuple):
    # Empty if the server gave it none.
    name: str
    data: str


def read_events(stream: str) -> list[Event]:
    """The events that have data. The last one counts even if no blank line follows it."""
    events = []
    name, data = "", list[str]()
    for line in [*_LINE_END.split(stream.removeprefix("\ufeff")), ""]:
        field, _, value = line.partition(":")
        if field == "data":
            data.append(value.removeprefix(" "))
        elif field == "event":
            name = value.strip()
        elif not line:
            events.append(Event(name, "\n".join(data)))
            name, data = "", []
    return [event for event in events if event.data]


def is_json(body: str) -> bool:
    """Goes by the body, since SDKs read a stream whatever its content type says."""
    return body.removeprefix("\ufeff").lstrip().startswith(("{", "["))


def json_events(body: str, parse: Callable[[str], Any] = msgspec.json.decode) -> list[Any]:
    """The values of events, of lines or of an array, or a reply's one value. Raises ValueError."""
    if not is_json(body):
        sent = (event.data.strip() for event in read_events(body))
        return [parse(data) for data in sent if data not in ("", "[DONE]")]
    try:
        parsed = parse(body.removeprefix("\ufeff"))
    except ValueError:
        return [parse(line) for line in _LINE_END.split(body.lstrip("\ufeff")) if line.strip()]
    return parsed if isinstance(parsed, list) else [parsed]


def written_like(body: str, events: list[Any]) -> str:
    """The inverse of `json_events`, in the form that `body` has."""
    texts = [msgspec.json.encode(event).decode() for event in events]
    if is_json(body):
        is_array = body.removeprefix("\ufeff").lstrip().startswith("[")
        return f"[{','.join(texts)}]" if is_array else "".join(f"{text}\n" for text in texts)
    sent = read_events(body)
    has_names = any(event.name for event in sent)
    names = [f"event: {event.get('type', 'ping')}\n" * has_names for event in events]
    written = "".join(f"{name}data: {text}\n\n" for name, text in zip(names, texts, strict=True))
    return written + "data: [DONE]\n\n" * (sent[-1].data.strip() == "[DONE]")
