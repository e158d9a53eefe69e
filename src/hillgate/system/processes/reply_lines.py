"""Tells a worker's replies from the JSON that it logs on the same stream."""

import json
from typing import Any

from hillgate.system import limits
from hillgate.system.text import strip_colour

Message = dict[str, Any]

_PROTOCOL_KEYS = {"id", "output", "error", "tool_calls", "route", "usage"}
_PROTOCOL_KEYS |= {"state", "metadata", "cost_usd", "stop_reason", "finish_reason"}


class ReplyDetector:
    """Learns, from the keys of one command's lines, which are replies and which are logs."""

    def __init__(self) -> None:
        self._echoes_id = False
        self._replies: set[frozenset[str]] = set()
        self._logs: set[frozenset[str]] = set()

    def candidate(self, line: bytearray) -> Message | None:
        """The line's JSON, if it could be a reply."""
        message = _parse(line)
        if not (isinstance(message, dict) and ("output" in message or message.get("error"))):
            return None
        return None if frozenset(message) in self._logs else message

    def is_sure(self, message: Message) -> bool:
        if message.get("id") is not None or frozenset(message) in self._replies:
            return True
        return is_plain(message) and not (self._echoes_id or message.get("error"))

    def note_reply(self, message: Message) -> None:
        self._echoes_id |= message.get("id") is not None
        self._replies.add(frozenset(message))

    def note_log(self, message: Message) -> None:
        if not is_plain(message):
            self._logs.add(frozenset(message))


def is_plain(message: Message) -> bool:
    return message.keys() <= _PROTOCOL_KEYS


def _parse(line: bytearray) -> Any:
    if b"{" not in line:
        return None
    try:
        return json.loads(strip_colour(line.decode("utf-8-sig", "replace")), strict=False)
    except ValueError:
        return None
    except RecursionError:
        return {"error": f"its reply nests deeper than {limits.NESTING_DEPTH} levels"}
