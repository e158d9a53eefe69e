"""What the run's page and the studies' pages are built from. htpy escapes every plain text."""

import base64
import hashlib
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

import htpy as h
from markupsafe import Markup

from hillgate.reports.blocks import Block, Bullets, CaseIds, Cell, Code, Mark, Notice, Step, Table
from hillgate.system.text import one_line, printable

_ASSETS = Path(__file__).with_name("assets")
_MOST_IDS = 8
_DIFF_TONES = {"-": "fail", "+": "pass"}


def document(title: str, body: h.Node, styles: Iterable[str], scripts: Iterable[str]) -> h.Element:
    """The styles and scripts are assets' names. Its policy lets nothing else load or run."""
    script = _read(f"{name}.js" for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{}'"
    return h.html(lang="en")[
        h.head[
            h.meta(charset="utf-8"),
            h.meta(name="viewport", content="width=device-width, initial-scale=1"),
            h.meta(http_equiv="Content-Security-Policy", content=policy.format(digest)),
            h.link(rel="icon", href="data:,"),
            h.title[title],
            h.style[_read(f"{name}.css" for name in styles)],
        ],
        h.body[body, h.script(type="module")[script]],
    ]


def _read(assets: Iterable[str]) -> Markup:
    return Markup("".join((_ASSETS / name).read_text(encoding="utf-8") for name in assets))


def card(id: str | None, title: h.Node, *content: h.Node, is_in_menu: bool = False) -> h.Element:
    return h.section(".card", id=id, tabindex=-1 if is_in_menu else None)[h.h2[title], content]


def draw(block: Block, linked: Container[str] = ()) -> h.Node:
    """`linked` are the ids of the cases that the page holds. A page draws other blocks itself."""
    match block:
        case str():
            return h.p(".note")[printable(block)]
        case Notice():
            return h.p(".note")[_sentence(block, linked)]
        case Bullets():
            return [draw(item, linked) for item in block.items]
        case Code():
            tones = _DIFF_TONES if block.language == "diff" else {}
            lines = printable(block.text).split("\n")
            spans = [h.span(class_=tones.get(line[:1]))[line, "\n"] for line in lines]
            return h.pre(".note.scroll", tabindex=0)[spans]
        case Step():
            words = h.b[f"{block.label}:"], " ", printable(block.text)
            return h.div(".note")[words, block.command and command(block.command)]
        case Table():
            header = h.tr[[h.th[printable(title)] for title in block.header]]
            rows = [h.tr[[h.td[_cell(cell, linked)] for cell in row]] for row in block.rows]
            return h.div(".scroll", tabindex=0)[h.table[header, rows]]
    return None


def command(text: str) -> h.Element:
    return h.div(".command")[h.code[text], h.button(".copy", type="button")["Copy"]]


def ids(cases: Sequence[str], linked: Container[str]) -> h.Node:
    shown: list[h.Node] = []
    for id in cases[:_MOST_IDS]:
        name = h.code[one_line(id, 80)]
        shown += [", ", h.a(href=f"#case={quote(id)}")[name] if id in linked else name]
    rest = len(cases) - _MOST_IDS
    return shown[1:], rest > 0 and f" and {rest:,} more"


def _sentence(notice: Notice, linked: Container[str]) -> h.Node:
    parts = notice.text.partition(notice.name) if notice.name else (notice.text, "", "")
    before, name, after = map(printable, parts)
    cases = [": ", ids(notice.cases, linked)] if notice.cases else None
    return before, name and h.code[name], after, cases


def _cell(cell: Cell, linked: Container[str]) -> h.Node:
    match cell:
        case str():
            return printable(cell)
        case CaseIds():
            return ids(cell.ids, linked)
        case Mark():
            return h.span(class_=["pill", cell.tone])[printable(cell.text)]
    return h.code[printable(cell.text)]
