"""A recorded reply names the workspace of the try that replays it, not that of the base's try."""

import dataclasses
from pathlib import Path

from hillgate.agents.relay.calls import ModelCall
from hillgate.agents.relay.replacing import replaced_in_reply
from hillgate.agents.workspaces import STAND_IN, as_json

# A provider signs this text, and refuses it if it comes back changed.
_SIGNED = ("thinking",)


def with_stand_in(call: ModelCall, workspace: Path | None) -> ModelCall:
    """The call to compare and record. If the path cannot be taken out, it gets no reply."""
    if not workspace:
        return call
    swaps, text = (
        {as_json(workspace).decode(): STAND_IN},
        call.body.decode(errors="surrogateescape"),
    )
    body = replaced_in_reply(text, swaps, _SIGNED).encode(errors="surrogateescape")
    hidden = dataclasses.replace(call, body=bytearray(body))
    left = hidden.reply and (hidden.reply.text, [asked.args for asked in hidden.reply.calls])
    return (
        dataclasses.replace(call, body=bytearray())
        if workspace.parent.name in str(left)
        else hidden
    )
