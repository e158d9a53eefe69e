"""The model APIs that the relay reads."""

from hillgate.agents.relay.apis.anthropic import AnthropicMessages
from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.apis.chat import ChatCompletions
from hillgate.agents.relay.apis.embeddings import Embeddings, GeminiEmbedding, GeminiEmbeddings
from hillgate.agents.relay.apis.gemini import GenerateContent
from hillgate.agents.relay.apis.ollama import OllamaChat, OllamaGenerate
from hillgate.agents.relay.apis.responses import Responses

_APIS = (
    *(ChatCompletions(), Responses(), AnthropicMessages(), GenerateContent()),
    *(OllamaChat(), OllamaGenerate(), Embeddings(), GeminiEmbedding(), GeminiEmbeddings()),
)


def api_for(method: str, path: str) -> ModelApi | None:
    return next((api for api in _APIS if method == "POST" and api.path.search(path)), None)
