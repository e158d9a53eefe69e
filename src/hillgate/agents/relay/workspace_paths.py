"""A recorded reply names the workspace of the try that replays it, not that of the base's try."""

import dataclasses
import re
from collections import defaultdict
from pathlib import Path

from hillgate.agents.relay.calls import ModelCall
from hillgate.agents.workspaces import STAND_IN, as_json

# A JSON string, after its field's name if it has one.
_STRING = re.compile(rb'(?:"(\w+)"\s*:\s*)?"([^"\\\n]*(?:\\.[^"\\\n]*)*)"')
# A provider signs this text, and refuses it if it comes back changed.
_SIGNED = b"thinking"


def with_stand_in(call: ModelCall, workspace: Path | None) -> ModelCall:
    """The call to compare and record. If the path cannot be taken out, it gets no reply."""
    if not workspace:
        return call
    hidden = dataclasses.replace(call, body=_replaced(bytes(call.body), as_json(workspace)))
    left = hidden.reply and (hidden.reply.text, [asked.args for asked in hidden.reply.calls])
    return (
        dataclasses.replace(call, body=bytearray())
        if workspace.parent.name in str(left)
        else hidden
    )


def _replaced(body: bytes, path: bytes) -> bytearray:
    """A stream cuts the path into pieces, in successive fields of one name."""
    fields: dict[bytes, list[tuple[int, int]]] = defaultdict(list)
    for string in _STRING.finditer(body):
        if string[1] != _SIGNED:
            fields[string[1]].append(string.span(2))
    # JSON holds no control bytes, so two of them can mark the path's first byte and its others.
    marked = bytearray(body)
    for spans in fields.values():
        if path in (text := b"".join(body[start:end] for start, end in spans)):
            positions = [n for span in spans for n in range(*span)]
            for found in re.finditer(re.escape(path), text):
                for n in range(*found.span()):
                    marked[positions[n]] = n == found.start()
    return marked.replace(b"\0", b"").replace(b"\1", STAND_IN.encode())
