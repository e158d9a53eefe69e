"""The modes `run` and `merge`: from the inputs to a published verdict."""

from pathlib import Path

from msgspec.structs import replace

from hillgate.evals.grading.checks import services_for
from hillgate.evals.grading.grader import build_grader
from hillgate.github import archives
from hillgate.github.action.baseline import (
    LookupFailedError,
    baseline_files,
    find_baseline,
    role_of,
)
from hillgate.github.action.blame import blame_for
from hillgate.github.action.control import beside_control, control_for
from hillgate.github.action.environment import agent_environment, cleaned
from hillgate.github.action.own_files import recording_reads
from hillgate.github.action.publish import publish, publish_shard
from hillgate.github.action.skip import can_skip, publish_skip, refuse_skipping_own_files
from hillgate.github.action.step import Step
from hillgate.github.calls import GitHubError
from hillgate.github.job import Job
from hillgate.results import ACCEPTED_FOLDER, Role, Run
from hillgate.results.acceptance_files import read_acceptances
from hillgate.results.files import parse_run
from hillgate.run.combine import merge
from hillgate.run.context import Baseline, Context
from hillgate.run.evaluation import run
from hillgate.run.options import Settings
from hillgate.run.outputs import inputs_of, lock_outputs, prepare_outputs
from hillgate.run.selection import open_dataset
from hillgate.system.errors import HillgateError


def evaluate(step: Step) -> int:
    _refuse_unsafe(step.job, step.settings)
    with lock_outputs(step.settings.output):
        for line in prepare_outputs(step.settings, inputs_of(step.settings)):
            step.runner.say(line)
        return _evaluate(step)


def _evaluate(step: Step) -> int:
    settings, job = step.settings, step.job
    merging = settings.action.mode == "merge"
    shards = _collect_shards(step) if merging else {}
    if merging and not shards:
        refuse_skipping_own_files(step)
        return publish_skip(step)
    with recording_reads() as read:
        extras = [] if merging else _check_before_setup(step, read)

    # Shards that were not fit for a baseline, say of a few chosen cases, do not merge into one.
    unfit = any(shard.source.role == "local" for shard in shards.values())
    role: Role = "local" if unfit else role_of(job, settings)
    problem = None
    try:
        base = find_baseline(step, role)
    except LookupFailedError as error:
        problem = step.redactor.text(str(error))
        base = Baseline(missing=problem, lookup_failed=True)
    if not merging and can_skip(step, base, read):
        return publish_skip(step)
    if role == "drift" and not (base.run or problem):
        role = "baseline"

    branch = (job.pull_request.head.ref or None) if job.pull_request else job.branch
    context = Context(
        {},
        step.redactor,
        role,
        job.commit,
        branch,
        stop=step.stop,
        may_be_fork=not job.gets_secrets,
        is_push=job.event_name == "push",
    )
    if merging:
        outcome = merge(shards, settings, context, base)
    else:
        base = beside_control(step, base, read)
        with agent_environment(step, extras) as installer:
            context = replace(context, environ=installer.variables)
            control = control_for(step, installer)
            outcome = run(
                settings, context, base, control=control, explain=blame_for(step, control)
            )

    if step.shard:
        return publish_shard(step, step.shard, outcome, problem)
    # After a failed lookup, storing this run would wipe the history that it could not read.
    stores = role in ("baseline", "drift") and not problem
    to_store = baseline_files(step, outcome.run, base) if stores else None
    return publish(step, outcome, problem, to_store)


def _refuse_unsafe(job: Job, settings: Settings) -> None:
    if job.event_name == "pull_request_target":
        raise HillgateError(
            "hillgate runs no agent under pull_request_target, which gives a fork's code your "
            "secrets and a write token. Use pull_request, and 'mode: comment' for forks' comments."
        )
    if settings.dataset.shard and "shard" not in settings.given:
        # A shard exits 0 whatever it finds, so a config must not turn a gate into one.
        raise HillgateError(f"{settings.config}: in the Action, give shard as an input.")


def _check_before_setup(step: Step, read: set[Path]) -> list[str]:
    """Finds faults in the dataset and metrics early. Returns the extras that must be installed."""
    try:
        dataset = open_dataset(step.settings, None)
    except HillgateError:
        if not step.settings.privacy.confidential:
            raise
        raise HillgateError(
            "The dataset is missing or has faults, which 'confidential' keeps out of this log. "
            "Run 'hillgate validate' on it to see them."
        ) from None
    read.update(folder for case in dataset.cases if (folder := case.workspace_folder))
    read_acceptances(Path(step.settings.gate.accepted or ACCEPTED_FOLDER))
    build_grader(step.settings, cleaned(step.environ)).close()
    return [s.extra for s in services_for(dataset.cases) if s.extra and not s.is_installed()]


def _collect_shards(step: Step) -> dict[str, Run]:
    """Empty if every shard had only ignored files to look at."""
    try:
        uploaded = step.artifacts.newest()
        shards = {
            name: parse_run(step.artifacts.download(stored)[archives.RESULTS], name)
            for name, stored in uploaded.items()
            if archives.is_shard(name, step.suite)
        }
    except GitHubError as error:
        raise HillgateError(f"Could not collect the shards: {error}.") from None
    if not (shards or archives.all_shards_skipped(uploaded, step.suite)):
        raise HillgateError(
            "This workflow run has no shards to merge. Give this job 'needs:' on the shard jobs, "
            "and the same 'suite' as they have."
        )
    return shards
