"""How often `hillgate audit` sorts ten known rules rightly, and how many calls it takes.

Run `python -m benchmarks.audit [SEEDS]`. The scripted agent runs in this process; the pipeline, the
checks and the search are the real ones.
"""

import json
import random
import statistics
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks import audit_agent
from hillgate.agents import Agent, Session
from hillgate.model import Reply
from hillgate.pipeline import Context
from hillgate.pipeline.bench import Bench, Budget
from hillgate.pipeline.evaluation import open_evaluation
from hillgate.redaction import Redactor
from hillgate.settings import load_settings
from hillgate.studies.audit.audit import Audit, AuditRequest
from hillgate.studies.audit.subject import Subject

WORLDS = {
    "No noise": {},
    "10% beside the point": {"noise": 0.1, "slip": "garbage"},
    "10% flipped": {"noise": 0.1},
    "10% flipped, varied wording": {"noise": 0.1, "varied": True},
}


class Scripted(Agent):
    def __init__(self, respond):
        self._respond = respond

    @contextmanager
    def session(self, attempt):
        yield Session(lambda asked: Reply(self._respond(asked)))


def audited(seed, each, max_calls=None, **world):
    chance = random.Random(seed)

    class ScriptedBench(Bench):
        def _start(self, prompt):
            return Scripted(lambda asked: audit_agent.respond(prompt, asked, chance, **world))

    with tempfile.TemporaryDirectory() as folder:
        dataset = Path(folder, "cases.json")
        dataset.write_text(json.dumps({"cases": audit_agent.cases(each)}))
        settings = load_settings({"dataset": str(dataset), "concurrency": 1})
        with open_evaluation(settings, Context({}, Redactor({}))) as evaluation:
            bench = ScriptedBench(evaluation, settings.agent, Budget(max_calls), dataset)
            audit = Audit(bench, Subject(audit_agent.PROMPT, str), say=len)
            return audit.run(AuditRequest(None, max_calls, None))


def rules_right(found):
    """A rule counts only if every one of its mutants has the true outcome."""
    return sum(
        {mutant.outcome for mutant in found.mutants if mutant.line == line} == {truth}
        for line, truth in enumerate(audit_agent.TRUTH, 1)
    )


def main(seeds):
    print("| Agent | Cases | Ten right | Nine or more | Calls | Of mutants times cases |")
    print("|---|---|---|---|---|---|")
    for name, world in WORLDS.items():
        for each in (1, 4, 8):
            runs = [audited(seed, each, **world) for seed in range(seeds if world else 1)]
            right = [rules_right(found) for found in runs]
            ten, nine = (statistics.fmean(n >= least for n in right) for least in (10, 9))
            calls, cases = statistics.fmean(f.agent_calls for f in runs), runs[0].case_count
            share = calls / (len(runs[0].mutants) * cases)
            row = f"| {name} | {cases} | {ten:.0%} | {nine:.0%} | {calls:.0f} | {share:.0%} |"
            print(row, flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
