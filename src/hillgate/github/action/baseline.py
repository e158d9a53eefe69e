"""Which results a job compares with, and which it stores for later jobs."""

import contextlib

from msgspec.structs import replace

from hillgate.github import archives
from hillgate.github.action.step import Step
from hillgate.github.baselines import FoundBaseline, NoBaseline
from hillgate.github.calls import GitHubError
from hillgate.github.given_baseline import (
    find_for_branch,
    flags_for,
    load_given_baseline,
    parse_stored,
)
from hillgate.github.history import base_commit
from hillgate.github.job import Job
from hillgate.github.job_baseline import JobSearch
from hillgate.github.named_baseline import BranchRef, parse_branch_ref
from hillgate.reports.privacy import withhold
from hillgate.results import Role, Run
from hillgate.results.files import run_chunks
from hillgate.results.run import UNFINISHED
from hillgate.run.context import Baseline
from hillgate.run.options import Settings
from hillgate.system.errors import HillgateError
from hillgate.system.text import plural


class LookupFailedError(HillgateError):
    """There may be a baseline, so going on without one would prove nothing."""


def role_of(job: Job, settings: Settings) -> Role:
    if job.event_name in ("pull_request", "merge_group"):
        return "pull_request"
    # Storing a few chosen cases would lose the others' history.
    if not job.branch or settings.dataset.case or settings.given.get("as-baseline") is False:
        return "local"
    if job.event_name == "schedule":
        return "drift"
    return "baseline" if job.event_name in ("push", "workflow_dispatch") else "local"


def find_baseline(step: Step, role: Role) -> Baseline:
    if _is_committed(step.settings):
        return replace(load_given_baseline(step.settings), note="from a committed file")
    try:
        return _look_up(step, role)
    except HillgateError as error:
        raise LookupFailedError(
            f"Could not look for the baseline: {str(error).rstrip('.')}."
        ) from None


def _is_committed(settings: Settings) -> bool:
    return bool(settings.baseline.baseline and not parse_branch_ref(settings.baseline.baseline))


def _search(step: Step, role: Role) -> FoundBaseline | NoBaseline:
    named = parse_branch_ref(step.settings.baseline.baseline)
    # A base-branch run continues its own history, even if a shared config names a branch.
    if named and role not in ("baseline", "drift"):
        if named == BranchRef(step.job.base_branch or ""):
            named = BranchRef(named.branch, base_commit(step.rest, step.job))
        return find_for_branch(step.rest, named, step.settings)
    name = archives.artifact_name("baseline", step.suite)
    search = JobSearch(step.rest, step.job, name, _start_of_matrix(step))
    return search.find(with_accepted=role == "drift")


def _look_up(step: Step, role: Role) -> Baseline:
    found = _search(step, role)
    if isinstance(found, NoBaseline):
        return Baseline(missing=found.reason)
    newest = parse_stored(found.newest, found.label)
    if role == "drift":
        accepted = parse_stored(found.accepted, found.label) if found.accepted else None
        note = "the last accepted result"
        return Baseline(accepted or newest, note, newest=newest if accepted else None)
    behind = "the base" if role == "pull_request" else "this one"
    note = f"{plural(found.distance, 'commit')} before {behind}" if found.distance else ""
    return Baseline(newest, note, flags=flags_for(found, step.suite))


def _start_of_matrix(step: Step) -> str | None:
    """Shards confirm their suspects against one baseline, which the merge job should use too."""
    if step.shard or step.settings.action.mode == "merge":
        # Without it the merge still compares, though with no re-runs.
        with contextlib.suppress(GitHubError):
            return step.rest.workflow_run(step.job.run_id).run_started_at
    return None


def baseline_files(step: Step, run: Run, base: Baseline) -> archives.Files | None:
    """What a base-branch run stores as the baseline, if anything."""
    if _is_committed(step.settings) or run.stopped in UNFINISHED:
        return None
    files = {archives.RESULTS: run_chunks(run)}
    if run.source.role == "drift" and base.run:
        # It may date from before `confidential` was set.
        accepted = withhold(base.run) if run.source.confidential else base.run
        files[archives.ACCEPTED] = run_chunks(accepted)
    return files
