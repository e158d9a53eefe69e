"""Writes a run's results and reports."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec
from msgspec import Struct

from hillgate.reports.comment import render_comment
from hillgate.reports.description import Description, describe
from hillgate.reports.html import html_chunks
from hillgate.reports.junit import junit_chunks
from hillgate.reports.links import USUAL_FOLDER, Links
from hillgate.reports.markdown import render_report
from hillgate.results.blame import PATCH_FILE
from hillgate.results.files import results_file, run_chunks
from hillgate.results.run import UNFINISHED
from hillgate.run.context import Outcome
from hillgate.run.leftovers import clear_leftovers
from hillgate.run.options import OutputOptions, Settings
from hillgate.system.errors import HillgateError
from hillgate.system.files import locked, unwritable, write_atomically

_SET_ASIDE = "previous-results.json"
_TRACES = "traces.jsonl"


class _Ending(msgspec.Struct):
    stopped: str | None = None


class Paths(Struct, frozen=True):
    results: Path
    junit: Path
    report: Path
    comment: Path
    html: Path
    # Few runs have one.
    patch: Path

    def __iter__(self) -> Iterator[Path]:
        yield from (self.results, self.junit, self.report, self.comment, self.html)
        yield from filter(Path.exists, [self.patch])


def output_paths(options: OutputOptions) -> Paths:
    folder = Path(options.out)
    return Paths(
        results=folder / "results.json",
        junit=Path(options.junit_out or folder / "junit.xml"),
        report=Path(options.report_out or folder / "report.md"),
        comment=folder / "comment.md",
        html=folder / "report.html",
        patch=folder / PATCH_FILE,
    )


def inputs_of(settings: Settings) -> list[str | None]:
    """The files that a run reads, and so must not replace."""
    return [settings.baseline.baseline, settings.dataset.dataset, settings.config]


def lock_outputs(options: OutputOptions) -> AbstractContextManager[None]:
    """Hold it from before the folder is cleared until the results are written."""
    return locked(Path(options.out), "results.json", "give each run its own 'out' folder")


def clear_outputs(options: OutputOptions, inputs: Iterable[str | Path | None] = ()) -> None:
    """Run first, so that whatever happens next, no earlier file passes for this run's.

    The last results are set aside, not deleted: they may be the only copy of a baseline. No file
    among `inputs` is replaced.
    """
    paths, read = output_paths(options), _resolved(inputs)
    set_aside = paths.results.with_name(_SET_ASIDE)
    for path in paths:
        if path != paths.results and path.resolve() in read:
            raise HillgateError(
                f"{path} is both an input and a report. Write the report elsewhere."
            )
        try:
            if path == paths.results and set_aside.resolve() in read and set_aside.exists():
                path.unlink(missing_ok=True)
            elif path == paths.results and _is_worth_keeping(path):
                path.replace(set_aside)
            elif path.is_file() and not path.is_symlink():
                path.unlink()
        except OSError as error:
            raise unwritable(path, error) from None


def prepare_outputs(
    settings: Settings, inputs: Iterable[str | Path | None], output: OutputOptions | None = None
) -> list[str]:
    """Clears the folder, for a confidential run of all earlier texts too. Returns lines to log."""
    output, inputs = output or settings.output, list(inputs)
    results = output_paths(output).results
    set_aside = results.with_name(_SET_ASIDE)
    read = _resolved(inputs)
    if results.resolve() in read:
        read.add(set_aside.resolve())
    if settings.agent.resume:
        read.add(results.with_name(_TRACES).resolve())
    clear_outputs(output, inputs)
    return clear_leftovers(set_aside, read) if settings.privacy.confidential else []


def traces_path(settings: Settings, output: OutputOptions) -> Path | None:
    """A confidential run that stops early would leave its texts there, so it must ask to resume."""
    is_wanted = settings.agent.resume or not settings.privacy.confidential
    return Path(output.out) / _TRACES if is_wanted else None


def _resolved(inputs: Iterable[str | Path | None]) -> set[Path]:
    return {results_file(Path(name)).resolve() for name in inputs if name}


def last_results(options: OutputOptions) -> Path:
    """The newest results in the folder that ran to their end, even if they have been set aside."""
    results = output_paths(options).results
    set_aside = results.with_name(_SET_ASIDE)
    return set_aside if set_aside.exists() and not _is_worth_keeping(results) else results


def _is_worth_keeping(results: Path) -> bool:
    """An unfinished run's results are no baseline, so they must not displace one."""
    try:
        return results.is_file() and (
            msgspec.json.decode(results.read_bytes(), type=_Ending).stopped not in UNFINISHED
        )
    except (ValueError, RecursionError):
        return True


def write_outputs(
    outcome: Outcome, options: OutputOptions, links: Links | None = None
) -> tuple[Paths, Description]:
    """Without `links`, the reports' commands name the files on this machine."""
    run, paths = outcome.run, output_paths(options)
    described = describe(run, links or Links(results=options.out, patch=str(paths.patch)))
    try:
        if options.out == USUAL_FOLDER:
            write_atomically(paths.results.with_name(".gitignore"), "*\n")
        write_atomically(paths.junit, junit_chunks(run))
        write_atomically(paths.report, render_report(described, outcome.stderr))
        write_atomically(paths.comment, render_comment(described))
        write_atomically(paths.html, html_chunks(described, outcome.stderr))
        if run.revert:
            write_atomically(paths.patch, run.revert.patch.encode())
        # Written last, so that if there is a results file, the reports are complete.
        write_atomically(paths.results, run_chunks(run))
    except HillgateError:
        # There is no verdict now, so no report may go on showing one.
        clear_outputs(options)
        raise
    return paths, described
