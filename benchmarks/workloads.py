"""The input files of the speed benchmark."""

import json
from pathlib import Path

Cases = list[dict[str, object]]


def precomputed(count: int, *, own_patterns: bool = False) -> Cases:
    """Workload A. One answer in ten is wrong."""
    cases = []
    for n in range(count):
        depot = f"Depot{n % 50}"
        answer = f"Order {n} has left {depot} and should arrive in {n % 7 + 1} days."
        pattern = rf"Order {n} .* in \d+ days" if own_patterns else r"in \d+ days"
        checks = {"contains": depot, "not_contains": "sorry", "regex": pattern}
        cases.append(
            {
                "id": f"order-{n}",
                "prompt": f"Where is my order number {n}?",
                "actual": answer if n % 10 else f"I am sorry, I cannot find order {n}.",
                "assertions": [{"type": kind, "value": value} for kind, value in checks.items()],
            }
        )
    return cases


def echoed(count: int) -> Cases:
    """Workload B."""
    check = {"type": "contains", "value": "San Francisco"}
    prompt = "What is the weather in San Francisco?"
    return [
        {"id": str(n), "prompt": f"{prompt} ({n})", "assertions": [check]} for n in range(count)
    ]


def rich(count: int) -> Cases:
    """For rich_agent.py."""
    shipped = {"type": "contains", "value": "has shipped"}
    first = [{"type": "tool_called", "value": "find_order"}, shipped]
    second = [shipped, {"type": "rubric", "value": "It is polite, and gives the order's state."}]
    return [
        {
            "id": f"order-{n}",
            "turns": [
                {"prompt": f"Where is my order number {n}?", "assertions": first},
                {"prompt": "And what exactly is in it?", "assertions": second},
            ],
        }
        for n in range(count)
    ]


def write_native(path: Path, cases: Cases) -> Path:
    path.write_text(json.dumps({"version": "1", "cases": cases}, indent=1))
    return path


def write_for_evalgate(folder: Path, cases: Cases) -> Path:
    """It reads two files a case, and has only regular expressions for these checks."""
    forms = {"contains": "{}", "not_contains": "^(?!.*{})", "regex": "{}"}
    for kind in ("fixtures", "outputs"):
        (folder / kind).mkdir(parents=True)
    for case in cases:
        expected = {a["type"]: forms[a["type"]].format(a["value"]) for a in case["assertions"]}
        fixture = {"input": case["prompt"], "expected": expected}
        (folder / f"fixtures/{case['id']}.json").write_text(json.dumps(fixture))
        (folder / f"outputs/{case['id']}.json").write_text(json.dumps({"output": case["actual"]}))
    config = {
        "budgets": {"p95_latency_ms": 1000, "max_cost_usd_per_item": 1},
        "fixtures": {"path": f"{folder}/fixtures/*.json"},
        "outputs": {"path": f"{folder}/outputs/*.json"},
        "evaluators": [{"name": kind, "type": "regex", "pattern_field": kind} for kind in forms],
        "gate": {"min_overall_score": 0.89},
        "telemetry": {"mode": "local_only"},
    }
    path = folder / "evalgate.yml"
    path.write_text(json.dumps(config))
    return path
