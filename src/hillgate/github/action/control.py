"""The control of a pull request or a merge group."""

from collections.abc import Callable, Collection
from pathlib import Path

from msgspec.structs import replace

from hillgate.github.action.environment import job_variables
from hillgate.github.action.own_files import OwnFiles
from hillgate.github.action.step import Step
from hillgate.github.calls import GitHubError
from hillgate.github.changes import changed_files
from hillgate.github.history import base_commit
from hillgate.github.trees import download_tree
from hillgate.run.context import Baseline
from hillgate.run.control import base_code, servers
from hillgate.run.control.base_code import BaseCode
from hillgate.run.control.preparation import BaseAgent, Surroundings
from hillgate.system.errors import HillgateError
from hillgate.system.processes.installer import Installer


def _has_control(step: Step) -> bool:
    settings, is_a_change = step.settings, step.job.pull_request or step.job.event.merge_group
    return bool(is_a_change and settings.control.is_on and settings.agent.names_an_agent)


def beside_control(step: Step, base: Baseline, read: Collection[Path]) -> Baseline:
    """Adds the flags that reproduce the control, and whether cases changed with no baseline."""
    if not _has_control(step):
        return base
    if base.run:
        # The job's folder is not on the laptop.
        is_a_folder = Path(step.settings.control.control).is_dir()
        return replace(base, flags=base.flags + ("--control", "auto") * is_a_folder)
    changed, own = changed_files(step.rest, step.job) or {}, OwnFiles(step, read)
    edited = (n for n, status in changed.items() if status != "added" or own.is_in_a_workspace(n))
    flags = "--control", step.job.base_branch or "auto"
    return replace(base, flags=flags, edits_unseen=any(map(own.defines_the_evals, edited)))


def control_for(step: Step, installer: Installer) -> BaseAgent | None:
    settings, job = step.settings, step.job
    if not _has_control(step):
        return None

    def edits_workflows() -> bool | None:
        changed = changed_files(step.rest, job)
        return any(name.startswith(".github/") for name in changed) if changed else None

    around = Surroundings(
        checkout=step.checkout,
        environ=job_variables(step, installer.scratch),
        path=installer.variables.get("PATH"),
        began=step.began,
        in_action=True,
        in_image=step.placement == "container",
        edits_workflows=edits_workflows,
        shares_a_server=lambda port: servers.could_be_shared(
            settings.action.setup or "", installer, port
        ),
        show=lambda what, output: step.runner.fold(f"The control: {what}", output),
    )
    return BaseAgent(_code(step), settings, around)


def _code(step: Step) -> BaseCode:
    job, named = step.job, step.settings.control.named
    pull = job.pull_request
    if named is None:
        # In a stack this is the layer below, while the baseline is the trunk's.
        branch = (pull and pull.base.ref) or job.base_branch
        return BaseCode(branch or "the base", _download(step, lambda: _base(step)))
    # The pull request can edit its config, and so name its own code there.
    from_config = "control" not in step.settings.given
    own = (job.commit, *((pull.head.sha, pull.head.ref) if pull else ()))
    ref = named.removeprefix("refs/heads/").removeprefix("origin/")
    if Path(named).is_dir() and (ref != job.base_branch or _head_of(Path(named))):
        # Without a `ref`, actions/checkout gives the pull request's code again.
        in_doubt = from_config or _head_of(Path(named)) in {*own} - {job.base_branch}
        return replace(base_code.from_folder(Path(named), step.checkout), in_doubt=in_doubt)
    is_own = ref == "HEAD" or ref.startswith("refs/pull/") or any(o.startswith(ref) for o in own)
    in_doubt = ref != job.base_branch and (from_config or is_own)
    return BaseCode(named, _download(step, lambda: ref), in_doubt)


def _head_of(folder: Path) -> str | None:
    """The commit or branch that is checked out there. The image has no git to ask."""
    head = folder / ".git/HEAD"
    return head.read_text().strip().removeprefix("ref: refs/heads/") if head.is_file() else None


def _base(step: Step) -> str:
    job, pull = step.job, step.job.pull_request
    # Without a merge commit, the first parent is the pull request's own previous commit.
    base = job.commit if pull and job.commit == pull.head.sha else base_commit(step.rest, job)
    return (pull.base.sha or pull.base.ref) if pull and base == job.commit else base


def _download(step: Step, ref: Callable[[], str]) -> Callable[[Path], None]:
    def fetch(tree: Path) -> None:
        try:
            download_tree(step.rest, ref(), tree)
        except GitHubError as error:
            raise HillgateError(f"the base's code could not be fetched: {error}") from None

    return fetch
