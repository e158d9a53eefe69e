"""Reads datasets, in hillgate's format and in other tools', as Cases."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hillgate.evals.datasets.assemble import assemble, content_hash
from hillgate.evals.datasets.drafts import CONFIG_DEFAULTS, DatasetFile
from hillgate.evals.datasets.formats import read_file
from hillgate.evals.datasets.locate import locate
from hillgate.evals.datasets.references import prose_warnings, settle_reference
from hillgate.evals.datasets.source import NotADataset
from hillgate.evals.datasets.unread import settle_own_inputs
from hillgate.evals.datasets.workspaces import workspaces_named_by
from hillgate.evals.grading.scripts import Scripts
from hillgate.results.model import Dataset
from hillgate.system.errors import HillgateError
from hillgate.system.text import printable


def load_dataset(
    spec: str,
    *,
    prompt_template: str | None = None,
    reference_check: str | None = None,
    defaults: Sequence[Any] = (),
    scripts: Scripts | None = None,
    default_fields: Mapping[str, Any] | None = None,
) -> Dataset:
    """Reads a file, a folder or a glob. One HillgateError lists every fault.

    `defaults` are assertions for every case, as they would be written in a file. Without
    `scripts` no code is run, so the prompts that a function builds are not fit to send.
    """
    files, faults = _read_files(locate(spec), prompt_template, scripts, dict(default_fields or {}))
    drafts = [draft for file in files for draft in file.drafts]
    for draft in drafts:
        settle_own_inputs(draft)
        settle_reference(draft, reference_check)
    for file in files if defaults else ():
        file.defaults[CONFIG_DEFAULTS] = list(defaults)
    cases = assemble(files, faults)
    if prompt_template and not any(file.takes_template for file in files):
        raise HillgateError(
            f"prompt-template fills in a table's columns or a test's variables, but {spec} is no "
            "table and has no variables. Remove it."
        )
    return Dataset(
        path=printable(spec),
        format=", ".join(dict.fromkeys(file.format for file in files)),
        hash=content_hash(cases),
        cases=cases,
        version=", ".join(dict.fromkeys(file.version for file in files if file.version)) or None,
        warnings=(
            *(gap for file in files for gap in file.warnings),
            *prose_warnings(cases, drafts),
        ),
    )


def _read_files(
    paths: list[Path], template: str | None, scripts: Scripts | None, default_fields: dict[str, Any]
) -> tuple[list[DatasetFile], list[str]]:
    """The files that are datasets, and the faults of those that ought to be."""
    files: list[tuple[Path, DatasetFile]] = []
    errors = {}
    for path in paths:
        try:
            files += [(path, file) for file in read_file(path, template, scripts)]
        except HillgateError as error:
            errors[path] = error
    for _, file in files:
        file.fill_in(default_fields)
    parts = {part for _, file in files for part in file.includes}
    if workspaces := workspaces_named_by(files):
        parts |= {p for p in map(Path.resolve, paths) if not workspaces.isdisjoint(p.parents)}
    whole = [file for path, file in files if path.resolve() not in parts - file.includes]
    faults = [error for path, error in errors.items() if path.resolve() not in parts]
    return whole, [str(e) for e in faults if not (whole and isinstance(e, NotADataset))]
