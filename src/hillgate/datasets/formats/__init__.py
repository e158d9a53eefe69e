"""The dataset formats. To add one, write a module here that declares a Format."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from hillgate.datasets.drafts import DatasetFile
from hillgate.datasets.source import Format, no_cases, open_source


@cache
def all_formats() -> list[Format]:
    modules = (import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__))
    declared = {v for module in modules for v in vars(module).values() if isinstance(v, Format)}
    return sorted(declared, key=lambda format: format.rank)


def read_file(path: Path, prompt_template: str | None) -> DatasetFile:
    list_keys = [key for format in all_formats() for key in format.list_keys]
    source = open_source(path, list_keys, prompt_template)
    file = next(format for format in all_formats() if format.recognises(source)).read(source)
    if not file.drafts:
        raise no_cases(source.name)
    return file
