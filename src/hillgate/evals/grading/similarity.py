"""min_semantic_similarity: the cosine between embeddings of the answer and the reference."""

import math
from collections.abc import Mapping

from hillgate.evals.grading import judge
from hillgate.evals.grading.findings import Service
from hillgate.evals.options import GradingOptions
from hillgate.system.errors import CheckError, HillgateError
from hillgate.system.net.chat import EmbeddingModel, ModelError
from hillgate.system.net.client import HttpClient, origin

KEY_VARIABLE = "HILLGATE_EMBEDDING_API_KEY"


class Similarity(Service):
    calls_model = True

    def __init__(
        self, options: GradingOptions, environ: Mapping[str, str], http: HttpClient
    ) -> None:
        self.model = options.embedding_model
        self._url = options.embedding_url or options.judge_url or ""
        key = environ.get(KEY_VARIABLE)
        # The judge's key goes to the judge's server only.
        if not key and origin(self._url) == origin(options.judge_url or ""):
            key = environ.get(judge.KEY_VARIABLE)
        seconds = options.judge_timeout_seconds
        self._embeddings = EmbeddingModel(
            http, self._url, self.model or "", key, seconds, "embeddings"
        )

    def require(self, user: str) -> None:
        if not (self._url and self.model):
            raise HillgateError(
                f"{user} needs embeddings. Set embedding-model and embedding-url, or use "
                "min_token_overlap, which compares words and needs no model."
            )
        self._embeddings.expect_calls()

    def identity(self) -> dict[str, str | None]:
        return {"model": self.model}

    def score(self, answer: str, reference: str) -> float:
        answer, reference = answer.strip(), reference.strip()
        # Servers refuse an empty text, and an empty answer is a failure, not an error.
        if answer == reference or not (answer and reference):
            return float(answer == reference)
        return self._cosine(answer, reference)

    def _cosine(self, answer: str, reference: str) -> float:
        try:
            ours, theirs = self._embeddings.embed([answer, reference])
        except ModelError as error:
            raise CheckError(f"the embedding model gave no vectors: {error}") from None
        product = sum(a * b for a, b in zip(ours, theirs, strict=True))
        # Rounded, so that equal texts score exactly 1.
        return round(product / math.hypot(*ours) / math.hypot(*theirs), 6)
