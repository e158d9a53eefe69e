"""Looks at the project in the working directory: its datasets, code and repository."""

import contextlib
import os
import re
from pathlib import Path

from msgspec import Struct

from hillgate.cli.scaffold.toolchains import is_code
from hillgate.evals.datasets import load_dataset
from hillgate.evals.datasets.locate import data_files
from hillgate.results.model import Dataset
from hillgate.system import limits
from hillgate.system.checkout import ask_git
from hillgate.system.documents import read_text
from hillgate.system.errors import HillgateError

_MAY_HOLD_CASES = re.compile(
    r"eval|case|test|dataset|golden|trigger|sample|prompt|question|^[^/]*\.[ct]sv$", re.I
)
_MEANT_FOR_EVALS = re.compile(r"eval|promptfoo|(^|/)(cases|tests)\.|\.test\.json", re.I)
_PROMPT_LISTS = (Path("prompts.txt"), Path("evals/prompts.txt"))
_OUTPUT_FOLDERS = {"artifacts", "build", "dist", "vendor"}
_NOT_THE_AGENTS = re.compile(r"\..*|tests?|node_modules|site-packages|hillgate-results")
_TESTS = re.compile(r"^test_|_test\.|\.(test|spec)\.|^conftest\.")
# Never .env itself, which holds real keys.
_MANIFESTS = re.compile(
    r"(pyproject\.toml|requirements\.txt|langgraph\.json|package\.json"
    r"|\.env\.(example|sample|template))"
)
_LOCKS = re.compile(r".*[.-]lock(\.json|\.yaml)?")
_LARGEST_SOURCE = limits.MIB


class DatasetSurvey(Struct):
    # The likeliest first.
    datasets: list[Dataset] = []
    # Files that look like datasets but do not load.
    unreadable: list[str] = []


def find_datasets(prompt_template: str | None) -> DatasetSurvey:
    found = DatasetSurvey()
    lists = [path for path in _PROMPT_LISTS if path.is_file()]
    for path in sorted([*data_files(Path(), on_error=None), *lists]):
        name = path.as_posix()
        if not _MAY_HOLD_CASES.search(name) or _OUTPUT_FOLDERS.intersection(path.parts):
            continue
        try:
            dataset = load_dataset(name, prompt_template=prompt_template)
        except HillgateError:
            if _MEANT_FOR_EVALS.search(name) and not re.search("(?<!promptfoo)config", path.name):
                found.unreadable.append(name)
            continue
        # A unit test's fixture may have a query or an input too.
        turns = (turn for case in dataset.cases for turn in case.turns)
        is_checkable = any(t.assertions or t.expected for t in turns)
        is_checkable |= any(case.reference_field for case in dataset.cases)
        if _MEANT_FOR_EVALS.search(name) or is_checkable or path in lists:
            found.datasets.append(dataset)
    found.datasets.sort(key=lambda d: (not _MEANT_FOR_EVALS.search(d.path), -len(d.cases)))
    return found


def read_sources() -> dict[Path, str]:
    """The project's own code and manifests. Of a lock file, only that it is there."""
    sources = {}
    for parent, folders, names in os.walk("."):
        folders[:] = sorted(name for name in folders if _is_own(Path(parent, name)))
        for file in (Path(parent, name) for name in sorted(names) if not _TESTS.search(name)):
            if _LOCKS.fullmatch(file.name):
                sources[file] = ""
            elif (is_code(file) or _MANIFESTS.fullmatch(file.name)) and file.is_file():
                with contextlib.suppress(HillgateError):
                    sources[file] = read_text(file, _LARGEST_SOURCE)
    return sources


def _is_own(folder: Path) -> bool:
    is_aside = folder.name in _OUTPUT_FOLDERS or _NOT_THE_AGENTS.fullmatch(folder.name)
    return not (is_aside or os.path.exists(folder / "pyvenv.cfg"))  # noqa: PTH110


def way_to_root() -> Path:
    """The top of the repository, which is where GitHub looks for workflows."""
    return Path(ask_git("rev-parse", "--show-cdup"))


def working_directory() -> str:
    return ask_git("rev-parse", "--show-prefix").rstrip("/")


def default_branch() -> str:
    remote = ask_git("symbolic-ref", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/")
    usual = ask_git("branch", "--list", "--format=%(refname:short)", "main", "master").split()
    return remote or next(iter(usual), "") or ask_git("branch", "--show-current") or "main"
