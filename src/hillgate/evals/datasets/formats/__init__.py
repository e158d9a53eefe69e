"""The dataset formats. To add one, write a module here that declares a Format."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from hillgate.evals.datasets.drafts import DatasetFile
from hillgate.evals.datasets.shared_checks import read_shared_checks
from hillgate.evals.datasets.source import Format, OpenedFile, no_cases, take_apart
from hillgate.evals.datasets.unread import warn_of_unread_keys


@cache
def all_formats() -> list[Format]:
    modules = (import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__))
    declared = {v for module in modules for v in vars(module).values() if isinstance(v, Format)}
    return sorted(declared, key=lambda format: format.rank)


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
