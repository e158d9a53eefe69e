"""The gate's rules on a share of cases."""

from collections.abc import Iterator, Mapping

from hillgate.gate.evidence import TOLERANCE
from hillgate.results import Rule, Run
from hillgate.system.text import percent

# One floor for all cases, or floors by tag with `*` for all cases.
Floors = float | Mapping[str, float] | None


def held_to(name: str, label: str, measured: float | None, limit: float | None) -> Rule:
    if limit is None:
        return Rule(name, "not set", percent(measured), "off")
    is_floor, cause = name.startswith("min"), ""
    if measured is None:
        cause = f"{label} could not be measured"
    elif (limit - measured if is_floor else measured - limit) > TOLERANCE:
        side = "below" if is_floor else "above"
        cause = f"{label} {percent(measured)} is {side} {percent(limit)}"
    return Rule.held(name, percent(limit), percent(measured), cause)


def floors_of(limit: Floors) -> Mapping[str, float]:
    if limit is None:
        return {}
    return limit if isinstance(limit, Mapping) else {"*": limit}


def min_pass_rate(run: Run, limit: Floors) -> Iterator[Rule]:
    floors = floors_of(limit)
    yield held_to("min-pass-rate", "pass rate", run.totals.pass_rate, floors.get("*"))
    for tag in sorted(floors.keys() - {"*"}):
        name, floor = f"min-pass-rate ({tag})", floors[tag]
        if tag in run.tags:
            yield held_to(name, f"{tag} pass rate", run.tags[tag].pass_rate, floor)
        elif run.source.selection or run.source.shard:
            yield Rule(name, percent(floor), "not selected", "off")
        else:
            yield Rule.held(name, percent(floor), "n/a", f"no case has the tag {tag}")
