"""Embeddings, by OpenAI's, Ollama's and Gemini's APIs."""

import re
from collections.abc import Sequence

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.system.net.model_replies import Json, ModelReply, Tokens
from hillgate.system.net.usage import read_tokens


class Embeddings(ModelApi):
    path = re.compile(r"/(embeddings|api/embed)/?$")
    conversation = "input"
    converses = False

    def read(self, events: Sequence[Json]) -> ModelReply | None:
        [reply] = events
        if not any(map(reply.get, ("data", "embedding", "embeddings"))):
            return None
        tokens = read_tokens(reply.get("usage") or reply.get("usageMetadata") or reply)
        return ModelReply(tokens=tokens, model=reply.get("model"))


class GeminiEmbedding(Embeddings):
    path = re.compile(r"(?P<model>[^/]+)(:|%3A)embedContent$")
    conversation = "content"

    def read(self, events: Sequence[Json]) -> ModelReply | None:
        # Gemini often gives no count, which must not make the answer's own tokens unknown.
        reply = super().read(events)
        return reply and ModelReply(tokens=reply.tokens or Tokens(0, 0))


class GeminiEmbeddings(GeminiEmbedding):
    path = re.compile(r"(?P<model>[^/]+)(:|%3A)batchEmbedContents$")
    conversation = "requests"
