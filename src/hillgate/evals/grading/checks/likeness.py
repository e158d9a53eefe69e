"""Scores of how much an answer is like its reference."""

import functools
import importlib.util
from typing import Any

from msgspec.structs import replace

from hillgate.evals.grading.declaration import AVERAGE, CheckType, Faults, Scale, Written, declare
from hillgate.evals.grading.findings import Exchange, Finding, Service, scored
from hillgate.evals.grading.similarity import Similarity
from hillgate.results.model import Assertion
from hillgate.system.documents import fields
from hillgate.system.errors import CheckError, HillgateError
from hillgate.system.words import composed, fold, is_unspaced, token_overlap, words

# ROUGE-L fills a table with a cell for each pair of words, one from each text.
_MOST_WORD_PAIRS = 25_000_000


class TextMetrics(Service):
    waits = False
    extra = "text-metrics"

    @staticmethod
    def is_installed() -> bool:
        return all(map(importlib.util.find_spec, ("rouge_score", "sacrebleu")))

    def require(self, user: str) -> None:
        if not self.is_installed():
            raise HillgateError(
                f"{user} needs the text-metrics extra. In a clone of hillgate, run "
                "pip install '.[text-metrics]'."
            )


def _lacks_reference(assertion: Written, turn: Written) -> Faults:
    if "expected" not in turn:
        yield "type", f"{assertion['type']} compares the answer with expected. Give expected too."


_likeness = functools.partial(
    declare,
    value=fields.number("The lowest score that passes, from 0 to 1.", minimum=0, maximum=1),
    faults=_lacks_reference,
    reads_text=True,
)


@_likeness(
    "The answer shares enough words with `expected`.",
    remedy="This is a lexical proxy: read the answer before trusting the number.",
    subject="overlap",
)
def min_token_overlap(assertion: Assertion, exchange: Exchange) -> Finding:
    overlap = token_overlap(exchange.reply.output, exchange.reference)
    finding = scored("word overlap", overlap, assertion.value)
    return replace(finding, reason=f"{finding.reason} (a lexical proxy that needs a person's look)")


proxy = replace(
    min_token_overlap, name="min_semantic_similarity_proxy", passes_when="As `min_token_overlap`."
)


@_likeness(
    "The embeddings of the answer and `expected` are close enough.",
    scale=Scale("The cosine between embeddings of the answer and the reference.", (-1, 1)),
    service=Similarity,
)
def min_semantic_similarity(assertion: Assertion, exchange: Exchange) -> Finding:
    score = exchange.service(Similarity).score(exchange.reply.output, exchange.reference)
    return scored("semantic similarity", score, assertion.value)


def _is_identical(answer: str, reference: str) -> bool:
    return composed(answer).split() == composed(reference).split()


def _rouge(name: str, variant: str) -> CheckType:
    @_likeness(
        f"ROUGE-{variant} against `expected` reaches `value`.",
        name=name,
        options={"average": AVERAGE},
        scale=Scale(f"ROUGE-{variant} F1 against the reference, from 0 to 1."),
        service=TextMetrics,
    )
    def check(assertion: Assertion, exchange: Exchange) -> Finding:
        from rouge_score.rouge_scorer import RougeScorer

        answer, reference = exchange.reply.output, exchange.reference
        if variant == "L" and len(words(answer)) * len(words(reference)) > _MOST_WORD_PAIRS:
            raise CheckError("the texts are too long for ROUGE-L; use rouge1 or rouge2")
        # The library finds nothing to count in one word or an emoji.
        if _is_identical(fold(answer), fold(reference)):
            return scored(name, 1.0, assertion.value)
        scorer = RougeScorer([f"rouge{variant}"], tokenizer=_tokenizer())
        [score] = scorer.score(reference, answer).values()
        return scored(name, round(float(score.fmeasure), 12), assertion.value)

    return check


rouge, rouge1, rouge2 = _rouge("rouge", "L"), _rouge("rouge1", "1"), _rouge("rouge2", "2")


@_likeness(
    "BLEU against `expected` reaches `value`.",
    scale=Scale("Sentence BLEU against the reference, from 0 to 1."),
    service=TextMetrics,
)
def bleu(assertion: Assertion, exchange: Exchange) -> Finding:
    import sacrebleu

    answer, reference = exchange.reply.output, exchange.reference
    if _is_identical(answer, reference):
        return scored("bleu", 1.0, assertion.value)
    tokenizer = "char" if is_unspaced(reference) else "13a"
    score = sacrebleu.sentence_bleu(answer, [reference], tokenize=tokenizer).score
    return scored("bleu", round(score / 100, 12), assertion.value)


class _AnyScriptTokenizer:
    """rouge-score's stemming tokenizer, changed to keep words with letters outside a-z."""

    def __init__(self, english: Any) -> None:
        self._english = functools.lru_cache(maxsize=50_000)(english.tokenize)

    def tokenize(self, text: str) -> list[str]:
        return [
            token
            for word in words(text)
            for token in (self._english(word) if word.isascii() else [word])
        ]


@functools.cache
def _tokenizer() -> _AnyScriptTokenizer:
    from rouge_score.tokenizers import DefaultTokenizer

    return _AnyScriptTokenizer(DefaultTokenizer(use_stemmer=True))
