"""The dataset formats. To add one, write a module here that declares a Format."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from hillgate.evals.datasets.drafts import DatasetFile
from hillgate.evals.datasets.shared_checks import read_shared_checks
from hillgate.evals.datasets.source import Format, NoHeader, OpenedFile, no_cases, take_apart
from hillgate.evals.datasets.unread import warn_of_unread_keys
from hillgate.evals.grading.scripts import SCRIPT_FILE, Scripts
from hillgate.results.model import Gap
from hillgate.system.documents import read_text
from hillgate.system.documents.workbooks import is_workbook, read_sheets
from hillgate.system.errors import HillgateError


@cache
def all_formats() -> list[Format]:
    modules = (import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__))
    declared = {v for module in modules for v in vars(module).values() if isinstance(v, Format)}
    return sorted(declared, key=lambda format: format.rank)


def read_file(
    path: Path, prompt_template: str | None, scripts: Scripts | None
) -> list[DatasetFile]:
    """In a workbook, each sheet that has a header counts as a file."""
    if SCRIPT_FILE.fullmatch(f"file://{path}"):
        raise HillgateError(f"{path} is code. Give a config or cases in YAML, JSON or a table.")
    if not is_workbook(path):
        source = open_file(path, read_text(path), prompt_template)
        return [read_opened(replace(source, scripts=scripts))]
    sheets = read_sheets(path)
    files, others = [], {}
    for title, text in sheets.items():
        source = open_file(path, text, prompt_template)
        source.name += f"#{title}" * (len(sheets) > 1)
        try:
            files.append(read_opened(source))
        except NoHeader as error:
            others[title] = error
    if not files:
        raise next(iter(others.values()), no_cases(str(path)))
    if others:
        problem = f"These sheets of {path} have no prompt column, and are not read"
        cure = "Give such a sheet a header if it holds cases, or else hide it."
        files[0].warnings.append(Gap(f"{problem}: {', '.join(others)}.", cure, is_warning=True))
    return files


def open_file(path: Path, text: str, prompt_template: str | None = None) -> OpenedFile:
    list_keys = [key for format in all_formats() for key in format.list_keys]
    return take_apart(path, text, list_keys, prompt_template)


def read_opened(source: OpenedFile) -> DatasetFile:
    file = next(format for format in all_formats() if format.recognises(source)).read(source)
    if not file.drafts:
        raise source.refusal or no_cases(source.name)
    read_shared_checks(source, file)
    warn_of_unread_keys(source, file)
    return file
