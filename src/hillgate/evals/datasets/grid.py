"""Finds the header and the rows in CSV or TSV, as spreadsheets and people save it."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from hillgate.system import limits
from hillgate.system.documents.pasting import refuse_fence
from hillgate.system.documents.workbooks import CELL_BREAK
from hillgate.system.errors import HillgateError

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 30
_MARKDOWN_RULE = re.compile(r"\|?(:?-+:?\|)+(:?-+:?)?")


class Row(NamedTuple):
    line: int
    cells: list[str]


class Grid(NamedTuple):
    delimiter: str
    header: Row
    rows: list[Row]


def find_header(text: str, name: str, fit: Callable[[list[str]], int]) -> tuple[str, Row] | None:
    """The delimiter and the header. `fit` counts the known column names in a row."""
    csv.field_size_limit(limits.DATASET_BYTES)
    source = io.StringIO(text)
    headers = [
        (delimiter, header)
        for delimiter in _DELIMITERS
        if (header := _header_among(_rows(source, delimiter, name, strict=False), fit))
    ]
    return min(headers, key=lambda found: (-fit(found[1].cells), found[1].line), default=None)


def read_grid(text: str, name: str, fit: Callable[[list[str]], int]) -> Grid | None:
    """None if no row is a header."""
    if not (found := find_header(text, name, fit)):
        return None
    delimiter, header = found
    # Below the header, a line with a fence can be part of a quoted cell.
    refuse_fence("\n".join(text.split("\n", header.line)[:-1]), name)
    body = _rows(io.StringIO(text), delimiter, name, strict=True, first_line=header.line)
    return Grid(delimiter, header, list(_data_rows(body, header, delimiter, name)))


def _data_rows(body: Iterator[Row], header: Row, delimiter: str, name: str) -> Iterator[Row]:
    """Files that were joined end to end repeat their header, and Markdown underlines it."""
    headings = set(header.cells)
    for row in body:
        if set(row.cells) != headings:
            if not _MARKDOWN_RULE.fullmatch(delimiter.join(row.cells)):
                yield row
        elif row.cells != header.cells:
            raise HillgateError(
                f"{name}:{row.line}: the header is repeated with its columns in another order. "
                "Put the rows below it in a file of their own."
            )


def _header_among(rows: Iterator[Row], fit: Callable[[list[str]], int]) -> Row | None:
    top = list(islice(rows, _MOST_TITLE_ROWS))
    sure = [row for row in top if fit(row.cells) > 1]
    # A row with one known name may be data, such as "question" below an unknown header.
    likely = [
        row
        for n, row in enumerate(top)
        if fit(row.cells) and all(_width(above) < max(_width(row), 2) for above in top[:n])
    ]
    return next(iter(sure + likely), None)


def _width(row: Row) -> int:
    return sum(map(bool, row.cells))


def _rows(
    source: io.StringIO, delimiter: str, name: str, *, strict: bool, first_line: int = 1
) -> Iterator[Row]:
    source.seek(0)
    lines = islice(source, first_line - 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for raw in reader:
            if any(cells := [cell.replace(CELL_BREAK, "\n").strip() for cell in raw]):
                yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise HillgateError(
            f"{name}:{line}: the quotes in this row do not pair up ({error}). Put the whole cell "
            'in quotes, and write a quote inside it as "".'
        ) from None
