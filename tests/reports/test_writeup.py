import json

import msgspec

from hillgate.reports.blocks import Mark, Quotes, Scatter, Section, Table, Verbatim
from hillgate.reports.terminal import table_lines
from hillgate.reports.writeup import Writeup
from hillgate.studies.writeups import clear_writeup, write_writeup

HOSTILE = "<script>@all|[x](y)"


class Figures(msgspec.Struct):
    count: int


def test_anyones_text_stays_text_in_each_file(tmp_path):
    blocks = [
        HOSTILE,
        Table([HOSTILE] * 3, [[HOSTILE, Mark(HOSTILE, "fail"), Verbatim(HOSTILE)]]),
        Quotes({HOSTILE: "An answer"}),
        Scatter("Cost", "Quality", ("0", "1"), ("0", "1"), [(HOSTILE, 0.25, 1)]),
    ]
    sections = [Section(HOSTILE, blocks), Section("Empty", [])]
    paths = write_writeup(
        tmp_path, Writeup("audit", "pass", HOSTILE, HOSTILE, sections), Figures(1)
    )
    data, markdown, page = (path.read_text() for path in paths)
    assert json.loads(data) == {"count": 1}
    assert markdown.count("<script>") == markdown.count("`<script>") == 11
    assert (page.count("<script"), page.count("&lt;script&gt;")) == (1, 12)
    assert 'cx="25.00%" cy="0.00%"' in page
    assert "Empty" not in markdown + page
    clear_writeup(tmp_path, "audit", inputs=[])
    assert not list(tmp_path.iterdir())


def test_a_table_is_aligned_for_a_terminal():
    table = Table(["Case", "Score"], [[Verbatim("a longer\nid"), "5"]])
    assert table_lines(table) == ["Case         Score", "a longer id  5"]
