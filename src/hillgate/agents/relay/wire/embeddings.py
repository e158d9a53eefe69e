"""OpenAI's embeddings."""

import re
from collections.abc import Sequence

from hillgate.agents.relay.wire.base import Json, Said, Tokens, Wire


class Embeddings(Wire):
    path = re.compile(r"/embeddings/?$")
    conversation = "input"
    converses = False

    def read(self, events: Sequence[Json]) -> Said | None:
        [reply] = events
        count = (reply.get("usage") or {}).get("prompt_tokens")
        tokens = None if count is None else Tokens(count, 0)
        return Said(tokens=tokens, model=reply.get("model")) if reply.get("data") else None
