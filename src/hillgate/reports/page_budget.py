"""Keeps the page small enough to open: the worst cases stay whole, and the rest are cut to fit."""

from typing import Any

import msgspec
from msgspec.structs import replace

from hillgate.reports.excerpts import differences
from hillgate.reports.page_cases import CaseView, TryView
from hillgate.system.limits import MIB

_BUDGET = 13 * MIB
# Beyond its share, no case spends more than this on its other tries.
_MOST_FOR_TRIES = 100_000
# Cutting a case of this size would save too little to be worth its note.
_SMALL_CASE = 1000
# The longest text that a case keeps, tried in turn.
_WIDTHS = (3000, 1000, 300, 80)
_CONTENT = ("tries", "base", "earlier")
_CUT = "The page left out part of this case. results.json has all of it."


class PageBudget:
    """Half of it is kept in equal shares, and the rest goes to the first cases that need it."""

    def __init__(self, count: int) -> None:
        self._left, self._share, self._waiting = _BUDGET, _BUDGET // 2 // max(count, 1), count
        # How many cases did not fit whole.
        self.cut = 0

    def pack(self, view: CaseView) -> bytes:
        """The JSON of the next case."""
        self._waiting -= 1
        room = self._left - self._share * self._waiting
        data = script_json(view)
        fits = min(room, max(self._share, _MOST_FOR_TRIES)) if len(view.tries) > 1 else room
        if len(data) > _SMALL_CASE and len(data) > fits:
            self.cut += 1
            data = _cut_to_fit(view, room)
        self._left -= len(data)
        return data


def script_json(value: object) -> bytes:
    # Without a "<", no text can end the script element that holds it.
    return msgspec.json.encode(value).replace(b"<", rb"\u003c")


def _cut_to_fit(view: CaseView, room: int) -> bytes:
    tries = [t if n == view.shown else TryView(t.mark, t.label) for n, t in enumerate(view.tries)]
    view = replace(view, tries=tries, notes=[*view.notes, _CUT])
    if len(data := script_json(view)) <= room:
        return data
    plain = msgspec.to_builtins(view)
    fitting = (width for width in _WIDTHS if len(_narrowed(plain, width)) <= room)
    width = next(fitting, _WIDTHS[-1])
    # Matching two answers is slow, so it is done once, and only for a case with a fault.
    turns = plain["tries"][view.shown].get("turns", ()) if tries and view.step else ()
    for before, turn in zip(plain.get("base", ()), turns, strict=False):
        if now := turn.get("answer"):
            before["text"], now["text"] = differences(before["text"], now["text"], width, 3 * width)
    return _narrowed(plain, width)


def _narrowed(plain: dict[str, Any], width: int) -> bytes:
    return script_json(
        plain | {key: _shortened(plain[key], width) for key in _CONTENT if key in plain}
    )


def _shortened(value: Any, width: int) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item, width) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_shortened(item, width) for item in value]
    if isinstance(value, str) and len(value) > width:
        return f"{value[: width // 2]} […] {value[-width // 2 :]}"
    return value
