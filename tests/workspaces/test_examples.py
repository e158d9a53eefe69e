"""The coding and retrieval examples pass, and catch a break. Agents and judge are scripted."""

import shutil
from pathlib import Path

import hillgate
from tests.support.model_server import ModelServer

EXAMPLES = Path(__file__).parents[2] / "examples"


def before_and_after(shop, name, old, new, **options):
    shutil.copytree(EXAMPLES / name, shop.root, dirs_exist_ok=True)
    options["config"] = "hillgate.yaml"
    base = hillgate.evaluate("cases.yaml", out="base", as_baseline=True, **options)
    assert {case.status for case in base.cases} == {"pass"}
    agent = shop.root / "agent.py"
    agent.write_text(agent.read_text().replace(old, new))
    run = hillgate.evaluate("cases.yaml", baseline="base", **options)
    assert run.verdict == "fail"
    [broken] = [case for case in run.cases if case.change == "regressed"]
    return broken


def test_the_coding_agent(shop):
    broken = before_and_after(shop, "coding_agent", '"* share")', '"* share + 1")')
    assert "FAILED (failures=2)" in broken.trials[0].checks[0].reason
    assert broken.trials[0].trace.replies[0].changed_files == ("changed prices.py",)


def test_the_retrieval_agent(shop):
    with ModelServer(chat=[{"score": 5, "explanation": "It quotes its source."}]) as judge:
        options = {"judge_url": judge.url, "judge_model": "scripted", "metrics": "faithfulness"}
        broken = before_and_after(shop, "retrieval_agent", "RESULTS = 2", "RESULTS = 1", **options)
    assert (broken.id, broken.scores) == ("two-articles", {"recall": 0.5, "faithfulness": 5})
