"""A run's bill: sums over its ledger, or over its shards' bills."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import get_args

from hillgate.results.figures import Cost
from hillgate.results.model import Spending
from hillgate.system.net.ledger import AGENT_PARTS, BILLED, Line, Part


def bill_of(lines: Sequence[Line]) -> Cost:
    count = Counter(line.kind for line in lines if line.part in AGENT_PARTS)
    is_seen = bool(count["model"] or count["replayed"])
    sees_answers = any(line.is_answer for line in lines)
    billed = [line for line in lines if line.kind in BILLED]
    calls = Counter(line.part for line in billed if line.is_call)
    prices = defaultdict(list)
    for line in billed:
        # No call costs nothing only if the agent's calls for answers do pass through the relay.
        prices[line.part].append(None if line.kind == "silent" and not sees_answers else line.usd)
    parts = {
        part: Spending(calls[part], None if None in each else sum(filter(None, each)))
        for part, each in prices.items()
    }
    sent, replayed = (count["model"], count["replayed"]) if is_seen else (None, None)
    return _bill(count["attempt"], sent, replayed, parts)


def joined(bills: Sequence[Cost]) -> Cost:
    parts: dict[Part, Spending] = defaultdict(Spending)
    for bill in bills:
        for part, spent in bill.parts.items():
            parts[part] += spent
    return _bill(
        sum(bill.agent_calls for bill in bills),
        _sum_of_known(bill.model_calls for bill in bills),
        _sum_of_known(bill.replayed_calls for bill in bills),
        parts,
    )


def rounded(usd: float | None) -> float | None:
    return None if usd is None else round(usd, 10)


def _bill(
    attempts: int, sent: int | None, replayed: int | None, parts: dict[Part, Spending]
) -> Cost:
    ordered = ((part, parts[part]) for part in get_args(Part) if part in parts)
    return Cost(
        agent_calls=attempts,
        model_calls=sent,
        replayed_calls=replayed,
        total_usd=rounded(sum(parts.values(), Spending()).usd) if parts or replayed else None,
        parts={part: Spending(spent.calls, rounded(spent.usd)) for part, spent in ordered},
    )


def _sum_of_known(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
