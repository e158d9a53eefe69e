"""The report of audit, calibrate or models: described once, as Markdown and as a page."""

from collections.abc import Sequence

from msgspec import Struct

from hillgate.reports import inert
from hillgate.reports.blocks import Section, Tone
from hillgate.reports.html import read_asset, template
from hillgate.reports.markup import Room, markdown

_ROOM = Room(rows=100_000, width=600)


class Writeup(Struct, frozen=True):
    command: str
    tone: Tone
    headline: str
    # What was measured, and on what.
    subject: str
    sections: Sequence[Section]


def writeup_page(writeup: Writeup) -> str:
    style, script = read_asset("report.css"), read_asset("dom.js")
    return template("writeup.html").render(writeup=writeup, style=style, script=script)


def writeup_markdown(writeup: Writeup) -> str:
    parts = [f"# hillgate {writeup.command}", f"**{markdown([writeup.headline], _ROOM)}**"]
    parts.append(markdown([writeup.subject], _ROOM))
    for section in writeup.sections:
        if body := markdown(section.blocks, _ROOM):
            parts += [f"## {markdown([section.title], _ROOM)}", body]
    return inert.joined(parts) + "\n"
