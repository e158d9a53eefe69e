"""ADK's test_config.json, which says how the evalsets in its folder are checked."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from hillgate.evals.datasets.drafts import FieldError, reading, snake_case
from hillgate.evals.datasets.foreign import Node
from hillgate.system.documents import read_config, spelling

CONFIG_NAME = "test_config.json"

_TRAJECTORY = "tool_trajectory_avg_score"
_RESPONSE = "response_match_score"
_DEFAULTS = {_TRAJECTORY: 1.0, _RESPONSE: 0.8}
# In the order of ADK's enum, whose numbers it also writes.
_MATCH_TYPES = ("exact", "in_order", "any_order")


class Criteria(Struct):
    trajectory: dict[str, Any] | None = None
    response: dict[str, Any] | None = None
    faults: list[str] = []

    def assertions(self, expected: str | None, calls: list[Any] | None) -> list[dict[str, Any]]:
        """A turn is checked only for what it has recorded."""
        assertions = []
        if self.trajectory and calls is not None:
            assertions.append(self.trajectory | {"value": calls})
        if self.response and expected:
            assertions.append(self.response)
        return assertions


def criteria_beside(dataset: Path) -> Criteria:
    path = dataset.with_name(CONFIG_NAME)
    criteria = Criteria()
    with reading(path):
        config = Node(read_config(path) if path.exists() else {"criteria": _DEFAULTS})
        listed = config.child("criteria")
    if not listed.fields:
        criteria.faults.append(f"{path}: there are no criteria. List some, or remove the file.")
    if config.has("multi_run_config"):
        criteria.faults.append(f"{path}: multi_run_config is not supported. Use repeats instead.")
    for name in listed.fields:
        try:
            _add(criteria, listed, name)
        except FieldError as error:
            criteria.faults.append(f"{path}: {error}")
    return criteria


def _add(criteria: Criteria, listed: Node, name: str) -> None:
    if snake_case(name) not in _DEFAULTS:
        raise listed.error(
            name,
            f"this criterion is not supported; {_TRAJECTORY} and {_RESPONSE} are. Remove it, and "
            "use rubrics or the response_quality metric for what needs a judge.",
        )
    given = listed.get(name)
    settings = Node(given if isinstance(given, dict) else {"threshold": given}, f"criteria.{name}")
    threshold = spelling.number(settings.get("threshold"))
    if type(threshold) not in (int, float) or not 0 <= threshold <= 1:
        raise settings.error("threshold", "this will not do. Give a number from 0 to 1.")
    if spelling.boolean(settings.get(option := "include_intermediate_responses_in_final")):
        raise settings.error(option, "only the final answer can be scored. Remove this.")
    if snake_case(name) == _RESPONSE:
        criteria.response = {"type": "rouge1", "value": threshold, "average": True}
    else:
        criteria.trajectory = {
            "type": "tool_trajectory",
            "order": _order(settings),
            "args": "ignore" if spelling.boolean(settings.get("ignore_args")) is True else "exact",
            "threshold": threshold,
            "average": True,
        }


def _order(settings: Node) -> str:
    given = snake_case(settings.text("match_type") or "exact")
    for number, order in enumerate(_MATCH_TYPES):
        if given in (order, str(number)):
            return order
    raise settings.error("match_type", "this is not known. Use EXACT, IN_ORDER or ANY_ORDER.")
