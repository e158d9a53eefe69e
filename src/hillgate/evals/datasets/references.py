"""A case's right answer: which field holds it, and the check that it gets by itself."""

import re
from collections.abc import Sequence
from typing import Any

from hillgate.evals.datasets.drafts import CaseDraft, Json, snake_case
from hillgate.results.model import Case, Gap
from hillgate.system.documents import spelling

# Fields of the user's own that the judge is shown as the reference, the likeliest first.
_OWN_NAMES = (
    *("reference", "ground_truth", "ground_truths", "reference_answer", "golden_answer"),
    *("correct_answer", "expected_output", "expected_answer", "expected_response", "ideal"),
    *("truth", "target", "gold", "golden", "gt", "expected_result"),
    *(
        f"{quality}_{noun}"
        for quality in ("gold", "golden", "ideal", "correct", "right", "true", "desired", "target",
                        "reference", "ground_truth", "gt")
        for noun in ("answer", "answers", "output", "response", "label")
    ),
)  # fmt: skip
_AGREES = "The answer gives the facts of the reference that were asked for, and contradicts none."
# A longer reference is too long for exact_match. Chinese and Japanese have no spaces to count.
_MOST_WORDS = 12
_WORD = r"[\u3040-\u30ff\u4e00-\u9fff]{1,2}|\S+"
_SECOND_SENTENCE = re.compile(r"[a-z]{3}[.!?] +[A-Z]\w* \w")


def equality_check(expected: Any) -> Json:
    if isinstance(expected, dict | list):
        return {"type": "json_equals", "value": expected}
    return {"type": "exact_match"}


def imply_check(draft: CaseDraft, check: Json) -> None:
    """Gives a row the check that its reference implies, which `reference-check` may replace."""
    draft.implied = check
    if draft.fields.get("assertions"):
        draft.add_assertions([check])
    else:
        draft.fields["assertions"] = [check]


def imply_equality(draft: CaseDraft, expected: Any) -> None:
    """For a case that has a reference and no check. `expected` is the reference as written."""
    if draft.fields.get("expected") and not draft.fields.get("assertions"):
        imply_check(draft, equality_check(expected))


def settle_reference(draft: CaseDraft, choice: str | None) -> None:
    """`choice` is the reference-check option. Unset, it adds no check and removes none."""
    if draft.extra and draft.fields.get("expected") is None:
        draft.reference_field = _own_reference(draft.extra, draft.variables)
    assertions = draft.fields.get("assertions") or []
    if choice is None or not isinstance(assertions, list) or _turns_are_checked(draft.fields):
        return
    written = [assertion for assertion in assertions if assertion is not draft.implied]
    if draft.implied or all(assertion == {"type": "route"} for assertion in written):
        exact = draft.implied or _exact_check(draft)
        chosen: Json = {"exact_match": [exact], "rubric": [{"type": "rubric", "value": _AGREES}]}
        if exact:
            draft.amend(assertions=written + chosen.get(choice, []))
        draft.implied = None


def is_prose(text: str) -> bool:
    return len(re.findall(_WORD, text)) > _MOST_WORDS or bool(_SECOND_SENTENCE.search(text))


def prose_warnings(cases: Sequence[Case], drafts: Sequence[CaseDraft]) -> list[Gap]:
    ids = tuple(
        case.id
        for case, draft in zip(cases, drafts, strict=True)
        if draft.implied
        and draft.implied["type"] == "exact_match"
        and is_prose(case.turns[-1].expected or "")
    )
    problem = "A reference is a paragraph, and exact_match wants it word for word."
    cure = "Set reference-check to rubric to have a judge compare the meaning, or to none."
    return [Gap(problem, cure, ids, is_warning=True)] if ids else []


def _own_reference(extra: Json, variables: frozenset[str]) -> str | None:
    """A column that goes into the prompt, such as a translation's target, is no reference."""
    keys = {snake_case(key): key for key in extra}
    found = (keys[name] for name in _OWN_NAMES if name in keys and name not in variables)
    return next((key for key in found if _answers(extra[key])), None)


def _answers(value: Any) -> list[str]:
    texts = [spelling.text(item) for item in (value if isinstance(value, list) else [value])]
    return texts if all(isinstance(text, str) and text.strip() for text in texts) else []


def _exact_check(draft: CaseDraft) -> Json | None:
    if draft.extra and draft.reference_field:
        return {"type": "exact_match", "value": _answers(draft.extra[draft.reference_field])}
    return None if draft.fields.get("expected") in (None, "") else {"type": "exact_match"}


def _turns_are_checked(fields: Json) -> bool:
    turns = fields.get("turns")
    listed = turns if isinstance(turns, list) else []
    return any(isinstance(turn, dict) and turn.get("assertions") for turn in listed)
