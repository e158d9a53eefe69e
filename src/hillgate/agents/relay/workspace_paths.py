"""A recorded reply names the workspace of the try that replays it, not that of the base's try."""

from pathlib import Path

from msgspec.structs import replace

from hillgate.agents.relay.calls import ModelCall
from hillgate.agents.relay.replacing import replaced_in_reply
from hillgate.agents.workspaces import STAND_IN, path_in_json

# A provider signs this text, and refuses it if it comes back changed.
_SIGNED = ("thinking",)


def with_stand_in(call: ModelCall, workspace: Path | None) -> ModelCall:
    """The call to compare and record. If the path cannot be taken out, it gets no reply."""
    if not workspace:
        return call
    text = call.body.decode(errors="surrogateescape")
    text = replaced_in_reply(text, {path_in_json(workspace).decode(): STAND_IN}, _SIGNED)
    hidden = replace(call, body=bytearray(text, "utf-8", "surrogateescape"))
    left = hidden.reply and (hidden.reply.text, [asked.args for asked in hidden.reply.calls])
    if workspace.parent.name in str(left):
        return replace(call, body=bytearray())
    return hidden
