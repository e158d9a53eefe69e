"""The model APIs that the relay reads, one module for each."""

from hillgate.agents.relay.apis.anthropic import AnthropicMessages
from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.apis.chat import ChatCompletions
from hillgate.agents.relay.apis.embeddings import Embeddings
from hillgate.agents.relay.apis.gemini import GenerateContent
from hillgate.agents.relay.apis.responses import Responses

_APIS = (ChatCompletions(), Responses(), Embeddings(), AnthropicMessages(), GenerateContent())


def api_for(method: str, path: str) -> ModelApi | None:
    return next((api for api in _APIS if method == "POST" and api.path.search(path)), None)
