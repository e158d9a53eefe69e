"""promptfoo's special columns. The cells of `__expected` read `type(threshold): value`."""

import csv
import re
from typing import Any

from hillgate.datasets.drafts import CaseDraft, Fault, Json, Refusal
from hillgate.datasets.template import LookUp, fill, placeholders
from hillgate.documents import parse_yaml
from hillgate.documents.tree import settle
from hillgate.errors import HillgateError

_SAME_MEANING = {
    "equals": "exact_match",
    "contains": "contains",
    "not-contains": "not_contains",
    "icontains": "icontains",
    "regex": "regex",
    "llm-rubric": "rubric",
    "grade": "rubric",
}
_FOR_EACH_ITEM = {
    "contains-all": "contains",
    "icontains-all": "icontains",
    "not-contains-any": "not_contains",
}
_CODE = dict.fromkeys(["javascript", "fn", "eval"], "JavaScript")
_CODE |= {"python": "Python", "ruby": "Ruby"}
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
_CELL = re.compile(
    rf"(?P<type>(not-)?({_TYPES}))(\((?P<threshold>[0-9]{{1,9}}(\.[0-9]+)?)\))?(:(?P<value>.*))?",
    re.VERBOSE | re.DOTALL,
)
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


def apply_columns(cells: list[tuple[str, str]], draft: CaseDraft, look_up: LookUp) -> None:
    """Adds a row's assertions to its draft, or faults for those that cannot be honoured."""
    is_promptfoo = any(is_expectation(column) for column, _ in cells)
    for column, cell in sorted(cells) if is_promptfoo else ():
        try:
            if re.match(r"([a-z-]+: *)?file://", cell):
                raise Refusal("", "file:// references are not read. Paste the content in.")
            if cell and is_expectation(column):
                draft.fields["assertions"] += _assertions(cell, draft.fields, look_up)
        except Refusal as refusal:
            draft.faults.append(Fault(column, refusal.fault.problem))


def _assertions(cell: str, case: Json, look_up: LookUp) -> list[Json]:
    match = _CELL.fullmatch(cell)
    kind, written = (match["type"], match["value"] or "") if match else ("equals", cell)
    threshold = float(match["threshold"]) if match and match["threshold"] else None
    if language := _CODE.get(kind.removeprefix("not-")):
        problem = (
            f"{language} assertions are not supported. Use contains, regex or a custom metric."
        )
        raise Refusal("", problem)
    value = fill(written.strip(), look_up)
    if "{%" in written or None in map(look_up, placeholders(written)):
        raise Refusal("", "only {{column}} can be filled in here. Write the value out.")
    if kind in _SAME_MEANING:
        return [{"type": _SAME_MEANING[kind], "value": value}]
    if kind in _FOR_EACH_ITEM:
        items = next(csv.reader([value], skipinitialspace=True)) if "\n" not in value else [""]
        return [{"type": _FOR_EACH_ITEM[kind], "value": item.strip()} for item in items or [""]]
    return [_measured(kind, value, threshold, case)]


def _measured(kind: str, value: str, threshold: float | None, case: Json) -> Json:
    if kind == "is-json":
        return {"type": "json_schema", "value": _schema(value)} if value else {"type": "is_json"}
    if kind == "latency":
        return {"type": "max_latency_seconds", "value": threshold and threshold / 1000}
    if kind in ("similar", "similar:cosine"):
        if not value or case.setdefault("expected", value) != value:
            raise Refusal("", "a row needs exactly one text to be similar to. Give it one.")
        minimum = _DEFAULT_SIMILARITY if threshold is None else threshold
        return {"type": "min_semantic_similarity", "value": minimum}
    supported = ", ".join([*_SAME_MEANING, *_FOR_EACH_ITEM, "is-json", "latency", "similar"])
    raise Refusal("", f"promptfoo's {kind} assertion is not supported. Use one of {supported}.")


def _schema(written: str) -> Any:
    try:
        return settle(parse_yaml(written, "schema").data)
    except HillgateError as error:
        raise Refusal("", str(error)) from None
