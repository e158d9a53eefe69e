"""How often `hillgate audit` sorts ten known rules rightly, and how many calls it takes.

Run `python -m benchmarks.audit [RUNS]`. The scripted agent runs in this process; the checks and the
search are the real ones.
"""

import json
import random
import statistics
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from benchmarks import audit_agent
from hillgate.agents.base import Agent, Session
from hillgate.gate.trials import graded
from hillgate.results.model import Reply, Trace
from hillgate.run.context import Context
from hillgate.run.evaluation import open_evaluation
from hillgate.run.settings import load_settings
from hillgate.run.variants import Runner, Variant
from hillgate.studies.audit.audit import Audit, AuditRequest
from hillgate.studies.audit.mutants import lines_of, mutated, prompt_mutants
from hillgate.studies.audit.subject import Subject
from hillgate.studies.variant_runner import VariantRunner
from hillgate.system.redaction import Redactor
from tests.support.agents import replies_of

# The search was designed on lower seeds.
FIRST_SEED = 2000
WORLDS = {
    "None": {},
    "None, no shared words": {"unguided": True},
    "10% beside the point": {"noise": 0.1, "slip": "garbage"},
    "10% flipped": {"noise": 0.1},
    "10% flipped, no shared words": {"noise": 0.1, "unguided": True},
    "10% flipped, varied wording": {"noise": 0.1, "varied": True},
}


class Scripted(Agent):
    def __init__(self, respond):
        self._respond = respond

    @contextmanager
    def session(self, attempt):
        yield Session(lambda asked: Reply(self._respond(asked)))


class UnscheduledRunner(VariantRunner):
    """Grades each try at once and in this thread, which makes hundreds of audits quick."""

    def with_tries(self, results, tries, sides, progress=None):
        runner = self._runner(sides["here"])

        def tried(case):
            said = replies_of(runner.agent, case)
            return graded(Trace(said), runner.grader.grade(case, said))

        draft = replace(self.plan.draft, cases=list(results))
        return draft.with_trials((one, tried(self.plan.cases[one.id])) for one in tries).cases


@contextmanager
def scripted_runner(seed, each, kind=VariantRunner, max_calls=None, **world):
    chance = random.Random(seed)

    def opened(variant, _):
        agent = Scripted(lambda asked: audit_agent.respond(variant.prompt, asked, chance, **world))
        return Runner(agent, evaluation.runner.grader)

    with tempfile.TemporaryDirectory() as folder:
        dataset = Path(folder, "cases.json")
        dataset.write_text(json.dumps({"cases": audit_agent.cases(each)}))
        settings = load_settings({"dataset": str(dataset), "concurrency": 1})
        with open_evaluation(settings, Context({}, Redactor({}))) as evaluation:
            scripted = replace(evaluation, open=opened)
            yield kind(scripted, max_calls, "prompt.txt")


class UnguidedAudit(Audit):
    """As if no rule shared a word with its cases, so that none is likelier than another."""

    def _words(self, id, trial):
        return ""


def audited(seed, each, kind=Audit, runner=VariantRunner, **world):
    with scripted_runner(seed, each, runner, **world) as variants:
        audit = kind(variants, Subject(audit_agent.PROMPT, str), say=lambda _: None)
        return audit.run(AuditRequest(None, None, None))


def calls_of_plain_runs(seed, each, **world):
    """A baseline, and then an ordinary run of every case for each mutant, with its re-runs."""
    prompt = audit_agent.PROMPT
    with scripted_runner(seed, each, **world) as runner:
        base = runner.run(Variant(prompt), runner.cases, None, None, as_baseline=True).run
        for mutant in prompt_mutants(lines_of(prompt)):
            runner.run(Variant(mutated(prompt, [mutant])), runner.cases, base, None)
        return runner.ledger.calls


def rules_right(found):
    """A rule counts only if every one of its mutants has the true outcome."""
    return sum(
        {mutant.outcome for mutant in found.mutants if mutant.line == line} == {truth}
        for line, truth in enumerate(audit_agent.TRUTH, 1)
    )


def row(seeds, each, unguided=False, **world):
    kind = UnguidedAudit if unguided else Audit
    runs = [audited(seed, each, kind, UnscheduledRunner, **world) for seed in seeds]
    right = [rules_right(found) for found in runs]
    ten, nine = (statistics.fmean(n >= least for n in right) for least in (10, 9))
    calls, cases = statistics.fmean(found.agent_calls for found in runs), runs[0].case_count
    plain = statistics.fmean(calls_of_plain_runs(seed, each, **world) for seed in seeds[:2])
    shares = (ten, nine, calls / plain, calls / (len(runs[0].mutants) * cases))
    return [str(cases), str(len(runs)), f"{calls:.0f}", *(f"{share:.0%}" for share in shares)]


def main():
    print(
        "| Noise | Cases | Runs | Calls | Ten right | Nine or more | Of plain runs | Of one try |"
    )
    print("|---" * 8 + "|")
    count = int(sys.argv[1]) if sys.argv[1:] else 20
    for each in (1, 2, 4):
        for name, world in WORLDS.items():
            seeds = range(FIRST_SEED, FIRST_SEED + (count if "noise" in world else 1))
            print(f"| {' | '.join([name, *row(seeds, each, **world)])} |", flush=True)


if __name__ == "__main__":
    main()
