"""Whether retrieval found what it should, and whether the answer keeps to it."""

import re

from hillgate.evals.grading.declaration import Scale, declare, listed
from hillgate.evals.grading.findings import Exchange, Finding, quoted, scored
from hillgate.evals.grading.judge import PASSING_SCORE, THRESHOLD, FaithfulnessJudge
from hillgate.results.model import Assertion
from hillgate.system.documents import fields
from hillgate.system.typography import plain
from hillgate.system.words import composed

_SHARE = fields.number("The lowest share that passes, from 0 to 1.", minimum=0, maximum=1)


def _spelt(text: str) -> str:
    return " ".join(plain(composed(text)).split())


def _is_in(wanted: str, texts: list[str]) -> bool:
    """doc-1 is not in doc-12."""
    before, after = r"(?<!\d)" * wanted[:1].isdigit(), r"(?!\d)" * wanted[-1:].isdigit()
    return bool(wanted) and any(re.search(before + re.escape(wanted) + after, t) for t in texts)


@declare(
    "At least `threshold` of the texts are there, or all if that is unset.",
    value=fields.one_or_more(
        "A list of the ids or passages to find.", fields.text("An id or a passage, as text.")
    ),
    options={"threshold": _SHARE},
    scale=Scale("The share of the wanted texts that were found, from 0 to 1."),
    looks_for="presence",
    reads_text=True,
    remedy="Compare the query and its results with the base's, or correct the list.",
)
def recall(assertion: Assertion, exchange: Exchange) -> Finding:
    texts = list(map(_spelt, exchange.searched(is_wanted=True)))
    wanted = list(dict.fromkeys(listed(assertion.value)))
    missed = [text for text in wanted if not _is_in(_spelt(text), texts)]
    share = round(1 - len(missed) / len(wanted), 12)
    why = f"it lacks {', '.join(map(quoted, missed))}" if missed else ""
    return scored("recall", share, 1 if assertion.threshold is None else assertion.threshold, why)


@declare(
    "The judge finds that the tools' results and the case's `context` support the answer.",
    options={"threshold": THRESHOLD},
    scale=Scale(FaithfulnessJudge.about, (1, 5)),
    service=FaithfulnessJudge,
)
def faithfulness(assertion: Assertion, exchange: Exchange) -> Finding:
    score, explanation = exchange.service(FaithfulnessJudge).score(exchange)
    limit = PASSING_SCORE if assertion.threshold is None else assertion.threshold
    return scored("faithfulness", score, limit, explanation)
