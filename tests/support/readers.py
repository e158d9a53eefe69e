"""Loading datasets from text or values, in the test's working directory."""

import io
import json
from pathlib import Path

import msgspec
import openpyxl
import pytest

from hillgate.evals.datasets import load_dataset
from hillgate.system.errors import HillgateError

FIXTURES = Path(__file__).parent.parent / "fixtures" / "datasets"


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=1)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def load(content, name="cases.json", **options):
    return load_dataset(write(name, content), **options)


def refusal(content, name="cases.json", **options):
    with pytest.raises(HillgateError) as caught:
        load(content, name, **options)
    return str(caught.value)


def workbook(**sheets):
    """An .xlsx file's bytes. A cell is a value, or a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for r, row in enumerate(rows, 1):
            for c, written in enumerate(row, 1):
                cell = sheet.cell(r, c)
                if isinstance(written, tuple):
                    cell.value, cell.number_format = written
                else:
                    cell.value = written
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def fixture(name):
    return (FIXTURES / name).read_text(encoding="utf-8")


def said(text):
    """A Content object of Google's APIs."""
    return {"parts": [{"text": text}]}


def checks_of(case):
    """The last turn's assertions, as they would be written."""
    stored = json.loads(msgspec.json.encode(case.turns[-1].assertions))
    return [check.pop("options", {}) | check for check in stored]
