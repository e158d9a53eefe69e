"""Checks and cases that stand at the top of a file, under a key that nothing reads."""

from typing import Any

from hillgate.evals.datasets.drafts import DatasetFile, snake_case
from hillgate.evals.datasets.foreign import Node
from hillgate.evals.datasets.source import OpenedFile, looks_like_a_case
from hillgate.evals.grading.checks import CHECK_TYPES
from hillgate.results.model import Gap


def warn_of_unread_keys(source: OpenedFile, file: DatasetFile) -> None:
    unread = [
        key
        for key, value in source.around.items()
        if snake_case(key) not in file.read_keys
        and (items := list(filter(_is_check_or_case, _listed(value))))
        # Such a key may only hold what the cases take through YAML's anchors.
        and not any(_holds(source.entries, item) for item in items)
    ]
    if unread:
        problem = f"Nothing reads the checks or cases under {', '.join(unread)} in {source.name}."
        cure = "Put checks for every case under defaults, and keep the cases in one list."
        file.warnings.append(Gap(problem, cure, is_warning=True))


def _listed(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = Node(value).get("assertions") or Node(value).get("assert")
    return value if isinstance(value, list) else []


def _is_check_or_case(item: Any) -> bool:
    is_check = isinstance(item, dict) and snake_case(str(item.get("type"))) in CHECK_TYPES
    return is_check or looks_like_a_case(item)


def _holds(value: Any, item: Any) -> bool:
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value == item or any(_holds(each, item) for each in inside)
