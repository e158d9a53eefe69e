"""Looks at how a reply opens, since a provider may send its 200 before it finds that it is busy."""

import queue
import re
import threading
import time
from collections.abc import Iterator
from itertools import chain

from hillgate.system.net.events import is_json, read_events

# How long a stream's preamble is held back, in case an error follows it.
_HOLD_SECONDS = 1
_PREAMBLE = re.compile(
    r'\s*\{\s*(\}|"type":\s*"(ping|message_start|response\.(created|queued|in_progress))")'
)
_ERROR = re.compile(r'[\s\[]*\{\s*("error"|"type":\s*"error")')
_ENOUGH_OF_JSON = 24
_WHOLE_EVENTS = re.compile(r"(?s).*(\n\n|\r\r|\r\n\r\n)")
_STREAM_STARTS = ("data:", "event:", "id:", "retry:", ":")


def opening(body: str) -> str | None:
    """The JSON that a reply opens with: all of it, or its first event after the preamble."""
    if is_json(body):
        return body
    return next(
        (event.data for event in read_events(body) if not _PREAMBLE.match(event.data)), None
    )


def peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Enough of a 200's body to show a refusal, and then the rest."""
    start, held_since = b"", None
    while not _shows_opening(text := start.decode("utf-8-sig", "replace").lstrip()):
        if held_since is None and _WHOLE_EVENTS.match(text):
            held_since = time.monotonic()
        if held_since is None:
            chunk = next(chunks, b"")
        else:
            chunk, chunks = _next_until(held_since + _HOLD_SECONDS, chunks)
        if not chunk:
            break
        start += chunk
    return start, chunks


def _shows_opening(text: str) -> bool:
    if is_json(text):
        # An error is read to its end.
        return len("".join(text[:500].split())) >= _ENOUGH_OF_JSON and not _ERROR.match(text)
    if not any(text.startswith(each) or each.startswith(text) for each in _STREAM_STARTS):
        return True
    whole = _WHOLE_EVENTS.match(text)
    return bool(whole and opening(whole[0]))


def _next_until(deadline: float, chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The next chunk, or nothing if it is late, and those that follow."""
    arrived: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()

    def read() -> None:
        try:
            arrived.put(next(chunks, b""))
        except Exception as error:
            arrived.put(error)

    def taken(seconds: float | None = None) -> bytes:
        if isinstance(chunk := arrived.get(timeout=seconds), Exception):
            raise chunk
        return chunk

    threading.Thread(target=read, daemon=True).start()
    try:
        return taken(max(0, deadline - time.monotonic())), chunks
    except queue.Empty:
        return b"", chain(map(taken, [None]), chunks)
