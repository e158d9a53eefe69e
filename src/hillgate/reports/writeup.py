"""The report of audit, calibrate or models: described once, as Markdown and as a page."""

from collections.abc import Sequence

import htpy as h
from msgspec import Struct

from hillgate.reports import inert
from hillgate.reports.blocks import Block, Quotes, Scatter, Section, Tone
from hillgate.reports.markup import Room, markdown
from hillgate.reports.page_parts import card, document, draw
from hillgate.system.text import printable

_ROOM = Room(rows=100_000, width=600)


class Writeup(Struct, frozen=True):
    command: str
    tone: Tone
    headline: str
    # What was measured, and on what.
    subject: str
    sections: Sequence[Section]


def writeup_page(writeup: Writeup) -> str:
    header = h.header(class_=writeup.tone)[
        h.div(".bar")[h.span[h.b["hillgate"], " ", writeup.command]],
        h.h1[printable(writeup.headline)],
        h.p(".soft")[printable(writeup.subject)],
    ]
    sections = (section for section in writeup.sections if section.blocks)
    cards = [card(None, printable(s.title), *map(_draw, s.blocks)) for s in sections]
    body = header, h.main[cards]
    return str(document(f"hillgate {writeup.command}", body, ["report", "writeup"], ["dom"]))


def _draw(block: Block) -> h.Node:
    if isinstance(block, Quotes):
        sides = [
            h.div[h.h3[printable(label)], h.div(".text.answer")[printable(text)]]
            for label, text in block.texts.items()
        ]
        return h.div(".sides")[sides]
    return _scatter(block) if isinstance(block, Scatter) else draw(block)


def _scatter(plot: Scatter) -> h.Element:
    points = []
    for number, (name, x, y) in enumerate(plot.points):
        left, top = f"{100 * x:.2f}%", f"{100 - 100 * y:.2f}%"
        # Names go towards the middle, and by turns below and above, so that fewer collide.
        shift, anchor = (-10, "end") if x > 0.5 else (10, "start")
        label = h.text(x=left, y=top, dx=shift, dy=-8 if number % 2 else 16, text_anchor=anchor)
        points += [h.circle(cx=left, cy=top, r=5), label[printable(name)]]
    (leftmost, rightmost), (lowest, highest) = plot.x_ends, plot.y_ends
    return h.figure(".scatter")[
        h.figcaption[plot.y_title],
        h.div(".axis.y")[h.span[highest], h.span[lowest]],
        h.svg(role="img", aria_label=f"{plot.y_title} against {plot.x_title}")[points],
        h.div(".axis.x")[h.span[leftmost], h.span[plot.x_title], h.span[rightmost]],
    ]


def writeup_markdown(writeup: Writeup) -> str:
    parts = [f"# hillgate {writeup.command}", f"**{markdown([writeup.headline], _ROOM)}**"]
    parts.append(markdown([writeup.subject], _ROOM))
    for section in writeup.sections:
        if body := markdown(section.blocks, _ROOM):
            parts += [f"## {markdown([section.title], _ROOM)}", body]
    return inert.joined(parts) + "\n"
