"""Looks at the project in the working directory: its datasets, repository and dependencies."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from hillgate.evals.datasets import load_dataset
from hillgate.evals.datasets.locate import data_files
from hillgate.results.model import Dataset
from hillgate.system.checkout import ask_git
from hillgate.system.errors import HillgateError

_MAY_HOLD_CASES = re.compile(
    r"eval|case|test|dataset|golden|trigger|sample|prompt|question|^[^/]*\.[ct]sv$", re.I
)
_MEANT_FOR_EVALS = re.compile(r"eval|promptfoo|(^|/)(cases|tests)\.|\.test\.json", re.I)
_OUTPUT_FOLDERS = {"artifacts", "build", "dist", "vendor"}


@dataclass
class DatasetSurvey:
    # The likeliest first.
    datasets: list[Dataset] = field(default_factory=list)
    # Files that look like datasets but do not load.
    unreadable: list[str] = field(default_factory=list)


def find_datasets(prompt_template: str | None) -> DatasetSurvey:
    found = DatasetSurvey()
    for path in sorted(data_files(Path(), on_error=None)):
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
        if _MEANT_FOR_EVALS.search(name) or is_checkable:
            found.datasets.append(dataset)
    found.datasets.sort(key=lambda d: (not _MEANT_FOR_EVALS.search(d.path), -len(d.cases)))
    return found


def way_to_root() -> Path:
    """The top of the repository, which is where GitHub looks for workflows."""
    return Path(ask_git("rev-parse", "--show-cdup"))


def working_directory() -> str:
    return ask_git("rev-parse", "--show-prefix").rstrip("/")


def default_branch() -> str:
    remote = ask_git("symbolic-ref", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/")
    usual = ask_git("branch", "--list", "--format=%(refname:short)", "main", "master").split()
    return remote or next(iter(usual), "") or ask_git("branch", "--show-current") or "main"
