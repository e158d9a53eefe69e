"""A case's workspace folder, whose contents are part of the case."""

from collections.abc import Iterable
from pathlib import Path

from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Fault
from hillgate.evals.grading.functions import letters_digest
from hillgate.results.model import Case
from hillgate.system.files import real_path
from hillgate.system.folders import list_folder


def workspaces_named_by(files: Iterable[tuple[Path, DatasetFile]]) -> set[Path]:
    """No file in these is a dataset. One that holds its own dataset is refused later."""
    written = ((path, d.fields.get("workspace")) for path, file in files for d in file.drafts)
    named = {(path, name) for path, name in written if isinstance(name, str) and "\0" not in name}
    found = ((real_path(path), real_path(path.parent / name)) for path, name in named)
    return {folder for path, folder in found if not path.is_relative_to(folder)}


def hash_workspace(case: Case, draft: CaseDraft, known: dict[Path, str]) -> None:
    """Reads each folder once, so only its first case gets a fault."""
    if not (case.workspace and (folder := case.workspace_folder)):
        return
    if folder not in known:
        try:
            known[folder] = _digest(folder, Path(case.file))
        except ValueError as problem:
            known[folder] = ""
            draft.faults.append(Fault("workspace", str(problem)))
    case.workspace.digest = known[folder]


def _digest(folder: Path, dataset: Path) -> str:
    try:
        if not folder.is_dir():
            raise ValueError(
                f"there is no folder {folder}. Give its path from the dataset's folder or, if the "
                "field is your own, give it another name."
            )
        if real_path(dataset).is_relative_to(real_path(folder)):
            raise ValueError(
                "it holds the dataset, so the agent could read its checks. Give another folder."
            )
        return letters_digest(list_folder(folder).digest())
    except OSError as error:
        cure = "Check its permissions."
        raise ValueError(f"cannot read {error.filename}: {error.strerror}. {cure}") from None
