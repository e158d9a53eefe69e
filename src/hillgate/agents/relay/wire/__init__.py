"""The model APIs that the relay reads, one module for each."""

from hillgate.agents.relay.wire.anthropic import AnthropicMessages
from hillgate.agents.relay.wire.base import Wire
from hillgate.agents.relay.wire.chat import ChatCompletions
from hillgate.agents.relay.wire.embeddings import Embeddings
from hillgate.agents.relay.wire.gemini import GenerateContent
from hillgate.agents.relay.wire.responses import Responses

_WIRES = (ChatCompletions(), Responses(), Embeddings(), AnthropicMessages(), GenerateContent())


def wire_for(method: str, path: str) -> Wire | None:
    return next((w for w in _WIRES if method == "POST" and w.path.search(path)), None)
