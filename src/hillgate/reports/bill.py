"""A run's bill in words: one total, its parts, and what replay saved."""

from collections.abc import Iterator, Sequence

from hillgate.reports.blocks import Notice
from hillgate.results import Cost
from hillgate.system.net.ledger import Part
from hillgate.system.text import dollars, plural

_PARTS: dict[Part, str] = {
    "first": "first tries",
    "reruns": "re-runs",
    "control": "control",
    "blame": "blame",
    "judge": "judge",
    "embeddings": "embeddings",
    "simulator": "simulator",
}


def priced(calls: int, usd: float | None) -> str:
    return f"{plural(calls, 'call')}, {'cost n/a' if usd is None else dollars(usd)}"


def sentence(cost: Cost) -> str:
    """Empty unless the total is known."""
    return f"It cost {dollars(cost.total_usd)}." if cost.total_usd else ""


def by_part(cost: Cost) -> Iterator[Notice]:
    if cost.total_usd and len(cost.parts) > 1:
        spent = ((name, cost.parts[part]) for part, name in _PARTS.items() if part in cost.parts)
        parts = ", ".join(f"{name} {dollars(each.usd or 0)}" for name, each in spent)
        yield Notice(f"The cost by part: {parts}.")


def rows(sides: Sequence[Cost]) -> Iterator[list[str]]:
    """With a column for each side."""
    if not any(side.parts or side.saved_calls for side in sides):
        return
    yield ["Total cost", *map(_total, sides)]
    for part, name in _PARTS.items():
        if any(spent := [side.parts.get(part) for side in sides]):
            yield [f"For {name}", *(priced(s.calls, s.usd) if s else "–" for s in spent)]
    if any(side.saved_calls for side in sides):
        saved = (priced(s.saved_calls, s.saved_usd) if s.saved_calls else "–" for s in sides)
        yield ["Saved by replay", *saved]


def _total(cost: Cost) -> str:
    calls = sum(spent.calls for spent in cost.parts.values())
    # Older formats have no parts, and left the judge out of their total.
    return priced(calls, cost.total_usd) if calls or cost.model_calls == 0 else "n/a"
