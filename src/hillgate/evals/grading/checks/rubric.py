"""A criterion that the judge scores."""

from msgspec.structs import replace

from hillgate.evals.grading.declaration import Scale, declare
from hillgate.evals.grading.findings import Exchange, Finding, quoted, scored
from hillgate.evals.grading.judge import PASSING_SCORE, THRESHOLD, Judge
from hillgate.results.model import Assertion
from hillgate.system.documents import fields


@declare(
    "The judge's score, from 1 to 5, reaches `threshold`, which is 4 if unset.",
    value=fields.text("The criterion that the judge scores, as text."),
    options={"threshold": THRESHOLD},
    scale=Scale("The judge's score for each case's criteria, from 1 to 5.", (1, 5)),
    service=Judge,
    reads_text=True,
)
def rubric(assertion: Assertion, exchange: Exchange) -> Finding:
    score, explanation = exchange.service(Judge).rubric(assertion.value, exchange)
    limit = PASSING_SCORE if assertion.threshold is None else assertion.threshold
    finding = scored(quoted(assertion.value), score, limit, explanation)
    return replace(finding, expected=f"{finding.expected} for: {assertion.value}")
