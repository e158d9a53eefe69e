"""People's labels on stored answers, from a dataset of any format."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from hillgate.evals.datasets.drafts import Json, snake_case
from hillgate.evals.grading.checks import calls_model
from hillgate.results.model import Case, Reply
from hillgate.studies.calibration.sheet import restored
from hillgate.system.documents import spelling
from hillgate.system.errors import HillgateError
from hillgate.system.text import one_line

_WORDS = {"pass": True, "passed": True, "fail": False, "failed": False}
# Where the formats that allow no other field keep the user's own.
_HOLD_OWN_FIELDS = ("metadata", "additional_metadata", "vars")
_ANSWER_NAMES = ("actual_output", "response", "output")
_MOST_FAULTS_SHOWN = 20


class Labelled(NamedTuple):
    # With only the checks that a model decides, and without its label.
    case: Case
    replies: tuple[Reply, ...]
    passed: bool


def read_labels(cases: Sequence[Case]) -> list[Labelled]:
    """Cases whose label is still empty are left out."""
    labelled: list[Labelled] = []
    faults = []
    for case in cases:
        try:
            labelled += filter(None, [_labelled(case)])
        except ValueError as fault:
            place = f"{case.file}:{case.line}" if case.line else case.file
            faults.append(f"{place}: case '{case.id}', {fault}")
    if faults:
        raise HillgateError("\n".join(faults[:_MOST_FAULTS_SHOWN]))
    return labelled


def _take_label(fields: Json) -> tuple[Any, Json]:
    """The label, and the fields without it, because a metric's prompt or code must not see it."""
    for key, value in fields.items():
        if snake_case(key) == "label":
            return value, {other: fields[other] for other in fields if other != key}
    for key, value in fields.items():
        if snake_case(key) in _HOLD_OWN_FIELDS and isinstance(value, dict):
            label, rest = _take_label(value)
            if label is not None:
                return label, fields | {key: rest}
    return None, fields


def _labelled(case: Case) -> Labelled | None:
    written, own = _take_label(case.extra or {})
    if written in (None, ""):
        return None
    passed = _WORDS.get(str(written).strip().casefold(), spelling.boolean(written))
    if not isinstance(passed, bool):
        problem = f"'{one_line(str(written), 40)}' will not do"
        raise ValueError(f"label: {problem}. Give pass or fail, or leave it empty.")
    case = restored(replace(case, extra=own))
    replies = tuple(turn.actual for turn in case.turns if turn.actual) or _own_answer(own)
    if len(replies) < len(case.turns):
        raise ValueError("actual: missing. Give the answer that was labelled under this name.")
    turns = (replace(t, assertions=tuple(filter(calls_model, t.assertions))) for t in case.turns)
    return Labelled(replace(case, turns=tuple(turns)), replies, passed)


def _own_answer(fields: Json) -> tuple[Reply, ...]:
    """A field called answer could as well be the reference, so it is not taken."""
    texts = [value for key, value in fields.items() if snake_case(key) in _ANSWER_NAMES]
    return (Reply(texts[0]),) if len(texts) == 1 and isinstance(texts[0], str) else ()
