"""A criterion that the judge scores."""

from hillgate.evals.grading.declaration import Scale, declare
from hillgate.evals.grading.findings import Exchange, Finding, quoted, scored
from hillgate.evals.grading.judge import PASSING_SCORE, Judge
from hillgate.results.model import Assertion
from hillgate.system.documents import fields

_THRESHOLD = fields.number("The lowest score that passes, from 1 to 5.", minimum=1, maximum=5)


@declare(
    "The judge's score for the criterion reaches `threshold`, which is 4 if unset.",
    value=fields.text("The criterion that the judge scores, as text."),
    options={"threshold": _THRESHOLD},
    scale=Scale("The judge's score for each case's criteria, from 1 to 5.", (1, 5)),
    service=Judge,
)
def rubric(assertion: Assertion, exchange: Exchange) -> Finding:
    score, explanation = exchange.service(Judge).rubric(assertion.value, exchange)
    limit = PASSING_SCORE if assertion.threshold is None else assertion.threshold
    finding = scored(quoted(assertion.value), score, limit, explanation)
    finding.expected = f"{finding.expected} for: {assertion.value}"
    return finding
