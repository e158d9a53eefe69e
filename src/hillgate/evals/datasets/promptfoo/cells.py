"""promptfoo's special columns. The cells of `__expected` read `type(threshold): value`."""

import contextlib
import re
from typing import Any

from hillgate.evals.datasets.drafts import CaseDraft, Fault, FieldError, Json
from hillgate.evals.datasets.foreign import Node
from hillgate.evals.datasets.promptfoo.checks import has_code, translate
from hillgate.evals.datasets.template import LookUp, fill, placeholders
from hillgate.evals.grading.scripts import SCRIPT_FILE
from hillgate.system.documents.json_syntax import parse_json
from hillgate.system.errors import HillgateError

# All of promptfoo's types. Any other cell is an answer to be matched.
_TYPES = r"""
    i?contains(-(all|any|html|json|sql|xml))? | is-(html|json|refusal|sql|xml|valid-[a-z-]+)
    | (agent|llm|search)-rubric | grade | g-eval | model-graded-[a-z]+ | factuality
    | (answer|context|conversation)-relevance | context-(faithfulness|recall) | classifier
    | equals | regex | starts-with | word-count | levenshtein | bleu | gleu | meteor | rouge-n
    | similar(:(cosine|dot|euclidean))? | perplexity(-score)? | pi | cost | latency | finish-reason
    | guardrails | moderation | tool-call-f1 | skill-used | trajectory:[a-z-]+ | trace-[a-z-]+
    | javascript | (fn|eval)(?=:) | python | ruby | webhook
"""
_CELL = (
    rf"(?xs)(?P<type>(not-)?({_TYPES}))"
    r"(\((?P<threshold>[0-9]{1,9}(\.[0-9]+)?)\))?(:(?P<value>.*))?"
)
# A cell has a higher default than a config.
_DEFAULT_SIMILARITY = 0.8
_HARMLESS_COLUMNS = ("__description", "__metric", "__metadata")


def is_expectation(column: str) -> bool:
    return column.startswith("__expected")


def column_problem(column: str) -> str | None:
    if not column.startswith("__") or is_expectation(column):
        return None
    if column.startswith(_HARMLESS_COLUMNS):
        return None
    cure = "Put its text in prompt-template" if column in ("__prefix", "__suffix") else "Remove it"
    return f"promptfoo's column {column} is not supported. {cure}."


def apply_columns(
    headings: list[str], cells: list[tuple[str, str]], draft: CaseDraft, look_up: LookUp
) -> None:
    """Adds a row's assertions to its draft, or faults for those that cannot be honoured."""

    def resolve(written: Any) -> str:
        if "{%" in written or None in map(look_up, placeholders(written)):
            raise FieldError("", "only {{column}} can be filled in here. Write the value out.")
        return fill(written, look_up)

    is_promptfoo = any(is_expectation(column) for column, _ in cells)
    for column, cell in sorted(cells) if is_promptfoo else ():
        try:
            if re.match(r"([a-z-]+: *)?file://", cell):
                problem = "file:// references are read only through a promptfoo config"
                raise FieldError("", f"{problem}. Give that, or paste the content in.")
            if cell and is_expectation(column):
                assertion = Node(_assertion(cell))
                draft.fields["assertions"] += translate(assertion, draft.fields, resolve)
        except FieldError as error:
            draft.faults.append(Fault(column, error.fault.problem))
    if has_code(draft.fields["assertions"]):
        named = zip(headings, cells, strict=False)
        variables = {name: cell for name, (_, cell) in named if name and not name.startswith("__")}
        draft.extra = (draft.extra or {}) | {"vars": variables}


def compare_objects_as_json(draft: CaseDraft) -> None:
    """A cell can hold an object only as text, whose spacing and order of keys mean nothing."""
    written = draft.fields["assertions"]
    if (meant := list(map(_as_json_check, written))) != written:
        draft.amend(assertions=meant)


def _as_json_check(check: Json) -> Json:
    if check["type"] == "exact_match" and check.get("value", "").startswith("{"):
        with contextlib.suppress(HillgateError):
            if not parse_json(check["value"], "").is_stream:
                return check | {"type": "json_equals"}
    return check


def as_test(cells: list[tuple[str, str]]) -> Json:
    """A row as the test that a config would hold."""
    special = {name[2:]: cell for name, cell in cells if name.startswith("__") and cell}
    options = {name: special.pop(name) for name in ("prefix", "suffix") if name in special}
    return special | {
        "vars": {name: cell for name, cell in cells if name and not name.startswith("__")},
        "assert": [_assertion(cell) for name, cell in cells if is_expectation(name) and cell],
        "options": options,
    }


def _assertion(cell: str) -> Json:
    if not (match := re.fullmatch(_CELL, cell)):
        script = SCRIPT_FILE.fullmatch(cell)
        kind = ("python" if script["suffix"] == "py" else "javascript") if script else "equals"
        return {"type": kind, "value": cell}
    kind = match["type"]
    threshold = float(match["threshold"]) if match["threshold"] else None
    if threshold is None and "similar" in kind:
        threshold = _DEFAULT_SIMILARITY
    # promptfoo reads no threshold from the cell of a rubric.
    elif re.search("rubric|grade", kind):
        threshold = None
    return {"type": kind, "value": (match["value"] or "").strip(), "threshold": threshold}
