"""The baseline that the settings name: a file, or a branch's results on GitHub."""

from pathlib import Path

from hillgate.github import archives, remote
from hillgate.github.baselines import FoundBaseline, NoBaseline
from hillgate.github.calls import GitHubError
from hillgate.github.named_baseline import PREFIX, BranchRef, BranchSearch, parse_branch_ref
from hillgate.github.rest import Rest
from hillgate.results import Run
from hillgate.results.files import parse_run, require_baseline, results_file
from hillgate.results.on_disk import AnswerFile, NoRoomError
from hillgate.run.context import Baseline
from hillgate.run.imported import load_baseline
from hillgate.run.options import Settings
from hillgate.run.outputs import last_results, output_paths
from hillgate.system.errors import HillgateError


def load_given_baseline(settings: Settings) -> Baseline:
    given = settings.baseline.baseline
    if not given:
        return Baseline()
    if named := parse_branch_ref(given):
        return _from_github(named, settings)
    path = results_file(Path(given))
    if path.resolve() == output_paths(settings.output).results.resolve():
        # This run is about to replace it, so no later command can name it.
        return Baseline(load_baseline(last_results(settings.output)))
    return Baseline(load_baseline(path), flags=("--baseline", given))


def _from_github(named: BranchRef, settings: Settings) -> Baseline:
    try:
        with remote.connect() as rest:
            found = find_for_branch(rest, named, settings)
    except GitHubError as error:
        raise HillgateError(f"Could not read {settings.baseline.baseline}: {error}.") from None
    if isinstance(found, NoBaseline):
        raise HillgateError(found.reason)
    run = parse_stored(found.newest, found.label)
    return Baseline(run, found.label, flags=flags_for(found, settings.action.suite))


def find_for_branch(rest: Rest, named: BranchRef, settings: Settings) -> FoundBaseline | NoBaseline:
    name = archives.artifact_name("baseline", settings.action.suite)
    return BranchSearch(rest, name, named, settings.baseline.baseline_workflow).find()


def flags_for(found: FoundBaseline, suite: str | None) -> tuple[str, ...]:
    """They find these results again, also after the branch has moved on."""
    flags = {
        "--baseline": f"{PREFIX}{found.branch}@{found.commit[:12]}",
        "--baseline-workflow": found.workflow,
        "--suite": suite,
    }
    return tuple(word for flag, value in flags.items() if value for word in (flag, value))


def parse_stored(data: bytes, label: str) -> Run:
    try:
        return require_baseline(parse_run(data, label, AnswerFile()), label)
    except NoRoomError:
        raise
    except HillgateError as error:
        raise HillgateError(f"{error} To start afresh, delete that artifact.") from None
