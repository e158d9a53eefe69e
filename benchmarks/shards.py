"""A pull request as a job matrix, beside the same one in a single job. The worker is scripted.

The jobs run through the Action against a fake GitHub on loopback.
"""

import contextlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.measuring import HILLGATE, ROOT, Cost, Costs, Target, measure, memory
from hillgate.github.comments import COMMENT_BYTES
from hillgate.github.runner import SUMMARY_BYTES
from hillgate.results.files import load_run
from hillgate.system import limits
from tests.support.fake_github_repo import Repo, breaking, dataset
from tests.support.fake_github_step import Step

CASES = int(os.environ.get("HILLGATE_BENCH_CASES", "100000"))
SHARDS = 20
BROKEN = 10
# GitHub allows each job this many.
MOST_ARTIFACTS = 500


def cost_of(step: Step) -> Cost:
    command = [HILLGATE.with_name("python"), ROOT / "entrypoint"]
    return measure(command, step.workspace, step.variables)


def findings(step: Step) -> dict[str, object]:
    run = load_run(step.workspace / "hillgate-results")
    assert run.comparison, "it found no baseline"
    assert (run.verdict, run.totals.regressions) == ("fail", BROKEN), run.totals
    overall = {"verdict": (run.verdict, run.totals, run.rules, run.reviews)}
    return overall | {case.id: (case.status, case.change) for case in run.cases}


def run(folder: Path) -> tuple[Costs, list[Target]]:
    repo, ids = Repo(folder), [f"city-{n}" for n in range(CASES)]
    repo.inputs["fail-on"] = "never"
    with contextlib.closing(repo.github):
        push = repo.push({"cases.json": json.dumps(dataset(ids))})
        # One try for each case, and none to fill its history, keeps the benchmark short.
        base = cost_of(repo.step(push, max_reruns=0))
        change = breaking(*ids[:: CASES // BROKEN][:BROKEN])
        pull = repo.pull_request(change)
        steps = [repo.step(pull, shard=f"{n + 1}/{SHARDS}") for n in range(SHARDS)]
        merging, whole = repo.step(pull, mode="merge"), repo.step(repo.pull_request(change, 2))
        with ThreadPoolExecutor(4) as jobs:
            in_one_job = jobs.submit(cost_of, whole)
            shards = list(jobs.map(cost_of, steps))
            merge = cost_of(merging)
        name = f"{CASES:,} live"
        costs = {
            f"{name}, base run in one job": base,
            f"{name}, the dearest of {SHARDS} shards": Cost(*map(max, zip(*shards, strict=True))),
            f"{name}, merge": merge,
            f"{name}, pull request in one job": in_one_job.result(),
        }
        artifacts = repo.github.artifacts.finalized(run_id=pull.run["id"])
    merged, alone = findings(merging), findings(whole)
    differing = sum(merged.get(key) != alone.get(key) for key in merged | alone)
    largest = max(len(artifact.content) for artifact in artifacts)
    out = merging.workspace / "hillgate-results"
    results, comment = ((out / file).stat().st_size for file in ("results.json", "comment.md"))
    return costs, [
        Target("Findings that differ between the merge and one job", differing, 0),
        memory(costs, f"{name}, merge", 2000),
        Target("The matrix's artifacts", len(artifacts), MOST_ARTIFACTS),
        Target("The largest, in MiB", largest / limits.MIB, limits.ARCHIVE_BYTES // limits.MIB),
        Target("Merged results, in MiB", results / limits.MIB, limits.RESULTS_BYTES // limits.MIB),
        Target("The merge's comment, in bytes", comment, COMMENT_BYTES),
        Target("The merge's summary, in bytes", len(merging.summary.encode()), SUMMARY_BYTES),
    ]
