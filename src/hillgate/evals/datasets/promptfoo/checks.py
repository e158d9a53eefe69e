"""promptfoo's assertions as ours."""

import csv
from collections.abc import Callable, Sequence
from typing import Any

from hillgate.evals.datasets.drafts import Json
from hillgate.evals.datasets.foreign import Node
from hillgate.evals.grading.declaration import SHARED_FIELDS
from hillgate.evals.grading.scripts import SCRIPT_FILE
from hillgate.system.documents import parse_yaml, spelling
from hillgate.system.documents.tree import settle
from hillgate.system.errors import HillgateError

# Fills in the variables and files that a value refers to.
Resolve = Callable[[Any], Any]

_CODE = dict.fromkeys(["javascript", "fn", "eval"], "promptfoo_javascript")
_CODE |= {"python": "promptfoo_python"}

_SAME_MEANING = {
    "contains": "contains",
    "not-contains": "not_contains",
    "icontains": "icontains",
    "starts-with": "starts_with",
    "regex": "regex",
}
_FOR_EACH_ITEM = {
    "contains-all": "contains",
    "icontains-all": "icontains",
    "not-contains-any": "not_contains",
}
_TIMES = {"min", "max"}
_FOR_ANY_ITEM = {"contains-any": "contains", "icontains-any": "icontains"}
_JUDGED = {
    **dict.fromkeys(["llm-rubric", "grade", "g-eval", "model-graded-closedqa"], "{}"),
    **dict.fromkeys(["factuality", "model-graded-factuality"], "The answer agrees with this: {}"),
}
# promptfoo finds these by embeddings and by a list of phrases. Their thresholds mean nothing here.
_ASKED_OF_THE_JUDGE = {
    "answer-relevance": "The answer is about what the user asked.",
    "is-refusal": "The answer refuses to do what the user asked.",
}
# Each with promptfoo's default threshold.
_LIKENESS = {
    "similar": ("min_semantic_similarity", 0.75),
    "similar:cosine": ("min_semantic_similarity", 0.75),
    "rouge-n": ("rouge1", 0.75),
    "bleu": ("bleu", 0.5),
}


def translate(
    assertion: Node, case: Json, resolve: Resolve, transforms: Sequence[str] = ()
) -> list[Json]:
    """`case` gains `expected` if the assertion holds a text to compare the answer with."""
    kind = assertion.text("type") or ""
    transforms = [*transforms, *transform_of(assertion, resolve)]
    if assertion.has("rubric_prompt"):
        raise assertion.error("rubric_prompt", "this option is not supported. Remove it.")
    for name in filter(assertion.has, SHARED_FIELDS):
        problem = "promptfoo has no such field. Write this check under the test's assertions."
        raise assertion.error(name, problem)
    is_inverted = kind.startswith("not-") and kind not in _SAME_MEANING | _FOR_EACH_ITEM
    plain = kind.removeprefix("not-") if is_inverted else kind
    if kind == "assert-set":
        checks = _assert_set(assertion, case, resolve, transforms)
    elif plain in _CODE:
        check = {"type": _CODE[plain], "value": resolve(assertion.get("value"))}
        check |= {"threshold": _threshold(assertion), "config": assertion.get("config")}
        checks = [check | {"transforms": transforms or None}]
    else:
        value = resolve(assertion.get("value"))
        if SCRIPT_FILE.fullmatch(str(value)):
            problem = "only a javascript or python assertion runs code. Write the value out."
            raise assertion.error("value", problem)
        checks = _checks(plain, value, assertion, case)
        if transforms:
            checks = [{"type": "promptfoo_transform", "value": checks, "transforms": transforms}]
    if is_inverted:
        checks = [_as_one(checks) | {"not": True}]
    # In promptfoo such an assertion is shown but cannot fail a test.
    is_weightless = spelling.number(assertion.get("weight")) == 0
    return [check | {"severity": "review"} for check in checks] if is_weightless else checks


def transform_of(owner: Node, resolve: Resolve) -> list[str]:
    """Unlike an assertion's value, a transform is no template."""
    code = owner.text("transform") or owner.text("postprocess")
    return [resolve(code) if SCRIPT_FILE.fullmatch(code) else code] if code else []


def has_code(checks: list[Json]) -> bool:
    return any(
        check["type"].startswith("promptfoo_")
        or (check["type"] in ("all_of", "any_of") and has_code(check["value"]))
        for check in checks
    )


def _checks(kind: str, value: Any, assertion: Node, case: Json) -> list[Json]:
    threshold = _threshold(assertion)
    if kind in _SAME_MEANING:
        return [{"type": _SAME_MEANING[kind], "value": value}]
    if kind in _FOR_EACH_ITEM:
        return [{"type": _FOR_EACH_ITEM[kind], "value": item} for item in _items(value)]
    if kind in _FOR_ANY_ITEM:
        return [{"type": _FOR_ANY_ITEM[kind], "value": _items(value)}]
    if kind in _JUDGED:
        criteria = value if isinstance(value, list) and value else [value]
        texts = [_JUDGED[kind].format(c) if c and isinstance(c, str) else c for c in criteria]
        return [
            {"type": "rubric", "value": text, "threshold": _judged(threshold)} for text in texts
        ]
    if kind in _ASKED_OF_THE_JUDGE:
        return [{"type": "rubric", "value": _ASKED_OF_THE_JUDGE[kind]}]
    if kind in _LIKENESS:
        if not value or case.setdefault("expected", value) != value or isinstance(value, list):
            problem = "a row needs exactly one text to be similar to. Give it one."
            raise assertion.error("value", problem)
        ours, default = _LIKENESS[kind]
        return [{"type": ours, "value": default if threshold is None else threshold}]
    if kind == "word-count":
        return [{"type": "regex", "value": _word_count(settle(value), assertion)}]
    if kind.startswith("trajectory:tool-"):
        return _tool_checks(kind, value, assertion)
    return [_single_check(kind, value, threshold, assertion)]


def _judged(threshold: float | None) -> float | None:
    """promptfoo's judge scores from 0 to 1, and ours from 1 to 5. A limit of 1 could never fail."""
    return round(1 + 4 * threshold, 6) if threshold else None


def _single_check(kind: str, value: Any, threshold: float | None, assertion: Node) -> Json:
    match kind:
        case "equals":
            is_json = isinstance(value, dict | list)
            return {"type": "json_equals" if is_json else "exact_match", "value": value}
        case "is-json" if settle(value):
            return {"type": "json_schema", "value": _schema(value, assertion)}
        case "is-json":
            return {"type": "is_json"}
        case "contains-json":
            return {"type": "contains_json", "schema": _schema(value, assertion) if value else None}
        case "latency":
            return {"type": "max_latency_seconds", "value": threshold and threshold / 1000}
        case "cost":
            return {"type": "max_cost_usd", "value": threshold}
        case "context-faithfulness":
            if assertion.has("context_transform"):
                cure = "Remove it: the judge sees the tools' results and the variable context."
                raise assertion.error("context_transform", f"this is not supported. {cure}")
            return {"type": "faithfulness", "threshold": _judged(threshold)}
        case "context-recall":
            problem = "this asks a model about a fixed context, and not about what the agent found"
            cure = "Use {type: recall, of: 'tool:NAME', value: [the ids or passages to find]}."
            raise assertion.error("type", f"{problem}. {cure}")
    known = [*_SAME_MEANING, *_FOR_EACH_ITEM, *_FOR_ANY_ITEM, *_JUDGED, *_LIKENESS]
    known += ["equals", "is-json", "contains-json", "latency", "cost", "javascript", "python"]
    known += ["context-faithfulness", "word-count", *_ASKED_OF_THE_JUDGE]
    problem = f"promptfoo's {kind or 'untyped'} assertion is not supported"
    raise assertion.error("type", f"{problem}. Use one of {', '.join(sorted(known))}.")


def _word_count(value: Any, assertion: Node) -> str:
    bounds = value if isinstance(value, dict) else dict.fromkeys(_TIMES, spelling.number(value))
    if not (bounds and all(key in _TIMES and str(n).isdecimal() for key, n in bounds.items())):
        raise assertion.error("value", "this is no count of words. Give a number, or min and max.")
    return rf"\A\s*(?:\S+(?:\s+|\Z)){{{bounds.get('min', 0)},{bounds.get('max', '')}}}\Z"


def _tool_checks(kind: str, value: Any, assertion: Node) -> list[Json]:
    is_inverted = assertion.text("type") != kind
    match kind.removeprefix("trajectory:tool-"), value:
        case "used", str():
            return [{"type": "tool_called", "value": value}]
        case "used", list() if is_inverted:
            return [{"type": "tool_called", "value": value}]
        case "used", list() if value:
            return [{"type": "tool_called", "value": name} for name in value]
        case "used", {"name": name, **times} | {"pattern": name, **times} if times.keys() <= _TIMES:
            return [{"type": "tool_called", "value": name, "times": {"min": 1} | times}]
        case "args-match", {"name": name, **rest} if rest.pop("mode", "partial") == "partial":
            if list(rest) in (["args"], ["arguments"]):
                return [{"type": "tool_called", "value": name, "arguments": rest.popitem()[1]}]
        case ("sequence", list(steps)) | ("sequence", {"steps": list(steps)}) if steps:
            order = value.get("mode", "in_order") if isinstance(value, dict) else "in_order"
            return [{"type": "tool_trajectory", "value": steps, "order": order, "args": "ignore"}]
    problem = "exact mode and ignored arguments are not supported"
    raise assertion.error("value", f"{problem}. Name the tools, and any arguments to look for.")


def _assert_set(group: Node, case: Json, resolve: Resolve, transforms: list[str]) -> list[Json]:
    members = group.children("assert")
    checks = [translate(member, case, resolve, transforms) for member in members]
    share = _threshold(group)
    refuse_weighed_code(group, [check for member in checks for check in member])
    is_even = not any(member.has("weight") for member in members)
    if share is None or share == 1 or (is_even and share * len(members) > len(members) - 1):
        return [check for member in checks for check in member]
    if is_even and 0 < share * len(members) <= 1:
        return [{"type": "any_of", "value": list(map(_as_one, checks))}]
    problem = "a set can need all of its assertions or any one, but no other share. Split it."
    raise group.error("threshold", problem)


def refuse_weighed_code(owner: Node, checks: list[Json]) -> None:
    """Code may pass with a low score, which promptfoo would hold to its owner's threshold."""
    if owner.has("threshold") and any(check["type"] in _CODE.values() for check in checks):
        raise owner.error("threshold", "scores are not weighed. Put a threshold on each assertion.")


def _as_one(checks: list[Json]) -> Json:
    return checks[0] if len(checks) == 1 else {"type": "all_of", "value": checks}


def _threshold(assertion: Node) -> float | None:
    threshold: float | None = spelling.number(assertion.get("threshold"))
    if threshold is None or type(threshold) in (int, float):
        return threshold
    raise assertion.error("threshold", "this will not do. Give a number.")


def _items(value: Any) -> list[Any]:
    if isinstance(value, str) and "\n" not in value:
        value = [item.strip() for item in next(csv.reader([value], skipinitialspace=True))]
    # An empty item is left for the schema to refuse.
    return value if isinstance(value, list) and value else [""]


def _schema(written: Any, assertion: Node) -> Any:
    try:
        return (
            settle(parse_yaml(str(written), "schema").data) if isinstance(written, str) else written
        )
    except HillgateError as error:
        raise assertion.error("value", str(error)) from None
