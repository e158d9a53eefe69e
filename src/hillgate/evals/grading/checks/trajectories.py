"""The assertion on a whole sequence of tool calls."""

import difflib
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from hillgate.evals.grading.checks.tools import (
    ARGUMENTS,
    REMEDY,
    TOOL_NAME,
    call_text,
    calls_made,
    is_named,
    names_of,
)
from hillgate.evals.grading.declaration import AVERAGE, METRIC_NAME, Faults, Written, declare
from hillgate.evals.grading.findings import Exchange, Finding
from hillgate.results.model import Assertion, ToolCall
from hillgate.system.documents import fields
from hillgate.system.json_values import same

_STEP = fields.record(
    "A tool's name, or an object with name and args.",
    {"name": TOOL_NAME, "args": ARGUMENTS},
    "name",
    short=TOOL_NAME,
)


def _step(written: Any) -> Any:
    step = _STEP.spell(written)
    return {"name": step} if step and isinstance(step, str) else step


def _needless_threshold(assertion: Written, _: Written) -> Faults:
    if "threshold" in assertion and not assertion.get("average"):
        yield "threshold", "one turn either matches or not. Set average: true as well."


@declare(
    "The calls match the list, one call for each step.",
    value=fields.list_of("A list of the expected calls.", _STEP._replace(spell=_step)),
    options={
        "order": fields.keyword("exact", "in_order", "any_order"),
        "args": fields.keyword("exact", "subset", "ignore"),
        "average": AVERAGE,
        "threshold": fields.number(
            "The share of turns that must match, from 0 to 1.", minimum=0, maximum=1
        ),
        "name": METRIC_NAME,
    },
    faults=_needless_threshold,
    remedy=REMEDY,
    subject="trajectory",
)
def tool_trajectory(assertion: Assertion, exchange: Exchange) -> Finding:
    steps, calls = assertion.value, calls_made(exchange)
    # For each expected step, the positions of the calls that would satisfy it.
    fits = [
        [position for position, call in enumerate(calls) if _satisfies(call, step, assertion.args)]
        for step in steps
    ]
    matched = _match_one_to_one(fits)
    if assertion.order == "any_order":
        passed = len(matched) == len(steps)
    else:
        passed = _in_order(fits) and (assertion.order == "in_order" or len(calls) == len(steps))
    wanted = [call_text(step["name"], step.get("args", ...)) for step in steps]
    made = [call_text(call.name, call.args) for call in calls]
    expected, actual = (", ".join(each) or "no calls" for each in (wanted, made))
    finding = Finding(passed, "as expected", expected, actual)
    if assertion.average:
        threshold = 1.0 if assertion.threshold is None else assertion.threshold
        finding = replace(finding, score=float(passed), threshold=threshold)
    if not passed:
        # A step that was met is written as the call that met it, so the diff shows only faults.
        met = [made[matched[n]] if n in matched else step for n, step in enumerate(wanted)]
        fault = _first_fault(steps, calls, matched, _in_order(fits))
        diff = "\n".join(_diff(met, made))
        finding = replace(finding, reason=f"{fault}\n{diff}", detail=diff)
    return finding


def _satisfies(call: ToolCall, step: dict[str, Any], args: str) -> bool:
    if not is_named(call, step["name"]):
        return False
    if args == "ignore" or "args" not in step:
        return True
    return same(step["args"], call.args or {}, extra_keys=args == "subset")


def _in_order(fits: list[list[int]]) -> bool:
    previous = -1
    for positions in fits:
        later = [position for position in positions if position > previous]
        if not later:
            return False
        previous = later[0]
    return True


def _match_one_to_one(fits: list[list[int]]) -> dict[int, int]:
    """Pairs as many steps as possible with calls, moving a step if another needs its call."""
    owners: dict[int, int] = {}

    def place(step: int, tried: set[int]) -> bool:
        for position in sorted(fits[step], key=owners.__contains__):
            if position not in tried:
                tried.add(position)
                if position not in owners or place(owners[position], tried):
                    owners[position] = step
                    return True
        return False

    for step in range(len(fits)):
        place(step, set())
    return {step: position for position, step in owners.items()}


def _first_fault(
    steps: list[dict[str, Any]], calls: list[ToolCall], matched: dict[int, int], in_order: bool
) -> str:
    missing = [step["name"] for n, step in enumerate(steps) if n not in matched]
    used = set(matched.values())
    spare = [call for position, call in enumerate(calls) if position not in used]
    if not missing:
        if in_order:
            return f"made unexpected calls: {names_of(spare)}"
        return f"called the tools in the wrong order: {names_of(calls)}"
    name = missing[0]
    if any(is_named(call, name) for call in spare):
        return f"called {name} with the wrong arguments"
    if any(is_named(call, name) for call in calls):
        return f"called {name} too few times"
    return f"never called {name}; called {names_of(calls)}"


def _diff(wanted: list[str], made: list[str]) -> Iterator[str]:
    yield "(- expected, + actual)"
    for change, i, j, k, m in difflib.SequenceMatcher(None, wanted, made, False).get_opcodes():
        if change == "equal":
            yield from (f"  {call}" for call in made[k:m])
        else:
            yield from (f"- {call}" for call in wanted[i:j])
            yield from (f"+ {call}" for call in made[k:m])
