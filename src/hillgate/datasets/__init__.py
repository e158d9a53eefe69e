"""Reads datasets, in hillgate's format and in other tools', as Cases."""

from hillgate.datasets.assemble import assemble, content_hash
from hillgate.datasets.formats import read_file
from hillgate.datasets.locate import locate
from hillgate.datasets.recorded import read_recorded
from hillgate.datasets.source import NotADataset
from hillgate.errors import HillgateError
from hillgate.model import Dataset
from hillgate.plumbing.text import printable

__all__ = ["load_dataset", "read_recorded"]


def load_dataset(spec: str, *, prompt_template: str | None = None) -> Dataset:
    """Reads a file, a folder or a glob. One HillgateError lists every fault."""
    files, unreadable, passed_over = [], [], []
    for path in locate(spec):
        try:
            files.append(read_file(path, prompt_template))
        except NotADataset as error:
            passed_over.append(str(error))
        except HillgateError as error:
            unreadable.append(str(error))
    cases = assemble(files, unreadable if files else unreadable + passed_over)
    if prompt_template and not any(file.takes_template for file in files):
        raise HillgateError(
            f"prompt-template fills in a table's columns, but {spec} is not CSV or TSV. Remove it."
        )
    return Dataset(
        path=printable(spec),
        format=", ".join(dict.fromkeys(file.format for file in files)),
        hash=content_hash(cases),
        cases=cases,
        version=", ".join(dict.fromkeys(file.version for file in files if file.version)) or None,
    )
