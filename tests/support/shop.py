"""A pull request whose report is hard to find one's way in: many cases, long ids and long texts."""

from hillgate.results.model import Reply, ToolCall
from tests.support.rendering import html_chunks
from tests.support.runs import by_id, case, push, run

LONG_IDS = [f"customer-support/refunds/european-union/partial-refund-{end}" for end in "ab"]
ODD_ID = "a+b &c=d/é#1"
UNSTEADY = "order-150"
TERMS = "".join(f"Clause {n} applies to every order.\n" for n in range(60))


def write_page(folder, orders=300):
    before = {f"order-{n}": f"right, order-2 or {n} ships in 3 days" for n in range(orders, 0, -1)}
    before |= {f"policy-{n}": "right, it’s within 14 days" for n in range(4)}
    before |= dict.fromkeys([*LONG_IDS, ODD_ID, "crash"], "right")
    before["terms"] = TERMS + "You have the right to a refund."
    before["stock"] = Reply("right away", [ToolCall("stock", {"sku": 7}, {"left": 12})])
    now = before | dict.fromkeys(LONG_IDS, "wrong") | {"crash": "E"}
    now["terms"] = TERMS + "You have no refund."
    now["stock"] = Reply("sold out", [ToolCall("stock", {"sku": 7}, {"left": 0})])
    cases = [case(id, tags=("eu",) * (id in LONG_IDS or id == "policy-0")) for id in before]
    options = {"cases": cases, "max_reruns": 0}
    base = push({id: [reply] for id, reply in before.items()}, times=3, **options)
    by_id(base)[UNSTEADY].history.outcomes = "PFFFFFPFFFFFFFFFFFFP"
    result = run({id: [reply] for id, reply in now.items()}, base, **options)
    path = folder / "hillgate-results/report.html"
    path.parent.mkdir()
    path.write_bytes(b"".join(html_chunks(result)))
    return path
