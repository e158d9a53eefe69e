"""OpenAI's embeddings."""

import re
from collections.abc import Sequence

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.system.net.model_replies import Json, ModelReply, Tokens


class Embeddings(ModelApi):
    path = re.compile(r"/embeddings/?$")
    conversation = "input"
    converses = False

    def read(self, events: Sequence[Json]) -> ModelReply | None:
        [reply] = events
        count = (reply.get("usage") or {}).get("prompt_tokens")
        tokens = None if count is None else Tokens(count, 0)
        return ModelReply(tokens=tokens, model=reply.get("model")) if reply.get("data") else None
