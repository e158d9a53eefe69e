"""`hillgate accept`: from a run's results to a file, and from spent files to none."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from hillgate.gate.proposing import can_accept, needs_all, propose
from hillgate.gate.trials import breaks_critical
from hillgate.github import archives, remote
from hillgate.github.calls import GitHubError
from hillgate.github.given_baseline import load_given_baseline
from hillgate.github.named_baseline import PREFIX
from hillgate.reports.terminal import some_ids
from hillgate.results import Acceptance, Run, Seen
from hillgate.results.acceptance_files import file_name, file_text, read_acceptances
from hillgate.results.files import parse_run
from hillgate.run.imported import load_or_import
from hillgate.run.options import Settings
from hillgate.run.outputs import last_results
from hillgate.system.checkout import ask_git
from hillgate.system.errors import HillgateError
from hillgate.system.files import write_atomically


def load_results(given: str | None, settings: Settings) -> Run:
    if given and given.startswith(PREFIX):
        return _from_github(given.removeprefix(PREFIX), settings.action.suite)
    return load_or_import(Path(given) if given else last_results(settings.output))


def _from_github(run_id: str, suite: str | None) -> Run:
    if not run_id.isdecimal():
        raise HillgateError(
            f"Give a workflow run's number, as in {PREFIX}1234567890. A branch's results go in "
            "--baseline."
        )
    name = archives.artifact_name("results", suite)
    try:
        with remote.connect() as rest:
            if not (artifact := rest.run_artifacts(int(run_id)).get(name)):
                raise HillgateError(
                    f"Run {run_id} has no {name}. Give --suite if its workflow sets one, or run "
                    "the workflow again if its artifacts have expired."
                )
            data = rest.download(artifact)[archives.RESULTS]
    except GitHubError as error:
        raise HillgateError(f"Could not read the results of run {run_id}: {error}.") from None
    return parse_run(data, f"Artifact {name} of run {run_id}")


def acceptance_of(run: Run, reason: str, cases: Sequence[str], *, wide: bool) -> Acceptance:
    if run.stopped:
        raise HillgateError("That run stopped early, so it cannot be accepted. Run it again.")
    if not can_accept(run):
        raise HillgateError(
            "That run was compared with nothing, so it has no change to accept. Run it with "
            "--baseline, or mark a case that has to fail as a known_failure."
        )
    if wide and run.source.shard:
        raise HillgateError("That run is one shard. Give --all the merged results.")
    content = propose(run, reason, cases, wide=wide)
    named = {concern.case for concern in content.accepts}
    named |= {case.id for case in run.cases if not all(d.accepted for d in case.differences)}
    if idle := [id for id in cases if id not in named]:
        raise HillgateError(
            f"That run has nothing to accept for {some_ids(idle)}. Check the id; an error or a "
            "critical failure cannot be accepted."
        )
    if not (content.accepts or wide):
        why = "; ".join(left_open(run, content)) or "it has no open regression or review finding"
        raise HillgateError(f"That run has nothing to accept by name: {why}.")
    return content


def left_open(run: Run, content: Acceptance) -> Iterator[str]:
    """What will still count, with this file in place."""
    if errors := [case.id for case in run.cases if case.status == "error" and not case.excused]:
        yield f"an error can never be accepted ({some_ids(errors)})"
    if critical := [c.id for c in run.cases if c.status != "error" and breaks_critical(c)]:
        yield f"a critical failure can never be accepted ({some_ids(critical)})"
    if needs_all(run) and not content.all:
        yield "the suite fell as a whole, which takes --all"


def write(content: Acceptance, run: Run, settings: Settings) -> Path:
    path = _folder(run, settings) / file_name(content)
    write_atomically(path, file_text(content))
    return path


def prune(results: str | None, settings: Settings) -> list[Path]:
    run, seen = _seen_by_base(results, settings)
    folder, done = _folder(run, settings), [each for each in seen if not each.waiting]
    names, keys = {each.name for each in done}, {each.key for each in done}
    files = read_acceptances(folder)
    spent = [folder / file.name for file in files if file.name in names or file.key in keys]
    for path in spent:
        path.unlink()
    return spent


def _seen_by_base(results: str | None, settings: Settings) -> tuple[Run, Sequence[Seen]]:
    if not results and (base := load_given_baseline(settings).run):
        return base, base.seen
    if not (results or last_results(settings.output).exists()):
        raise HillgateError(
            "Only the base branch's results say which files are spent. Give them, as in "
            "--baseline github:main."
        )
    run = load_results(results, settings)
    # A pull request's own run has seen the files that it still needs.
    if run.source.on_base_branch:
        return run, run.seen
    return run, run.comparison.seen if run.comparison else ()


def _folder(run: Run, settings: Settings) -> Path:
    if settings.gate.accepted:
        return Path(settings.gate.accepted)
    folder, top = Path(run.gate.accepted_folder), Path()
    # A job in a subfolder reads its files there, wherever in the clone this command runs.
    if directory := run.source.directory:
        clone = Path(ask_git("rev-parse", "--show-cdup"))
        if (clone / directory).is_dir():
            folder, top = Path(os.path.relpath(clone / directory / folder)), clone
    # Results may come from a fork.
    if not folder.resolve().is_relative_to(top.resolve()):
        raise HillgateError(
            f"That run read its acceptances from {folder}, outside the working directory. "
            "If that is right, give it as --accepted."
        )
    return folder
