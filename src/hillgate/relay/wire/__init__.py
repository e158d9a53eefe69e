"""The model APIs that the relay reads, one module for each."""

from hillgate.relay.wire.anthropic import AnthropicMessages
from hillgate.relay.wire.base import Wire
from hillgate.relay.wire.chat import ChatCompletions
from hillgate.relay.wire.embeddings import Embeddings
from hillgate.relay.wire.gemini import GenerateContent
from hillgate.relay.wire.responses import Responses

_WIRES = (ChatCompletions(), Responses(), Embeddings(), AnthropicMessages(), GenerateContent())


def wire_for(method: str, path: str) -> Wire | None:
    return next((w for w in _WIRES if method == "POST" and w.path.search(path)), None)
