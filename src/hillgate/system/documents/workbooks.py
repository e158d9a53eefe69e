"""Reads an Excel workbook's sheets as the text that saving each as TSV would give."""

import csv
import datetime
import io
import re
import warnings
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any

from hillgate.system import limits
from hillgate.system.documents import read_bytes
from hillgate.system.errors import HillgateError

# Stands for a line break in a cell, so that a line's number is its row's. No XML can hold it.
CELL_BREAK = "\uffff"
_FIXED_DIGITS = re.compile(r"(?P<whole>0+)(\.(?P<places>0{1,9}))?(?P<percent>%?)")


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def read_sheets(path: Path) -> dict[str, str]:
    """The visible sheets that hold anything, by name."""
    import zipfile

    from openpyxl import load_workbook

    data = io.BytesIO(read_bytes(path))
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > limits.DATASET_BYTES:
            raise ValueError("unpacked, it is larger than the limit")
        # It warns of styles and extensions that it does not read.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            values, formulas = (
                load_workbook(data, read_only=True, data_only=only) for only in (True, False)
            )
            visible = (sheet for sheet in values.worksheets if sheet.sheet_state == "visible")
            texts = {sheet.title: _as_tsv(sheet, formulas[sheet.title]) for sheet in visible}
    # A damaged workbook can make the library raise anything.
    except Exception as error:
        raise HillgateError(
            f"Cannot read the workbook {path}: {error}. Open it in a spreadsheet program, and "
            "save it as .xlsx without a password."
        ) from None
    return {name: text for name, text in texts.items() if text.strip('"\t\r\n ')}


def _as_tsv(values: Any, formulas: Any) -> str:
    # Some programs state a wrong size, which would cut the sheet short.
    values.reset_dimensions()
    formulas.reset_dimensions()
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows(_row(*rows) for rows in zip(values.rows, formulas.rows, strict=True))
    return text.getvalue()


def _row(cells: Any, written: Any) -> Iterator[str]:
    for cell, source in zip(cells, written, strict=True):
        is_unsaved = source.data_type == "f" and cell.value is None and cell.data_type == "n"
        if is_unsaved or cell.data_type == "e":
            place = f"{source.parent.title}!{source.coordinate}"
            raise ValueError(f"{place} holds {cell.value or 'a formula with no saved result'}")
        yield _shown(cell.value, cell.number_format or "")


def _shown(value: Any, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        # Excel keeps 15 digits, so 0.1 + 0.2 is 0.3 there.
        number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        if not (digits := _FIXED_DIGITS.fullmatch(number_format)):
            return f"{number:f}"
        places = len(digits["places"] or "")
        steps = number.scaleb(places + 2 * len(digits["percent"])).to_integral(ROUND_HALF_UP)
        width = len(digits["whole"]) + bool(places) + places
        return f"{steps.scaleb(-places):0{width}.{places}f}{digits['percent']}"
    if isinstance(value, datetime.datetime | datetime.time):
        return str(value).removesuffix(" 00:00:00").removesuffix(":00" * ("s" not in number_format))
    # Excel writes a carriage return as _x000D_.
    return re.sub(r"(_x000D_|\r)?\n", CELL_BREAK, "" if value is None else str(value))
