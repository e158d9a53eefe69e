"""JSON and JSON Lines, without the repeated keys, NaN and half characters that `json` lets in."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any

import msgspec

from hillgate.system.documents.pasting import has_no_break_space, no_break_space, refuse_fence
from hillgate.system.documents.tree import Bare, Document, refuse_deep_nesting, too_deep
from hillgate.system.errors import HillgateError

_NOT_SPACE = re.compile(r"[^ \t\n]")
_NOT_SEPARATOR = re.compile(r"[^ \t\n,:]")
# Matches the other escapes too, so that neither a pair nor an escaped backslash is misread.
_ESCAPE = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..)|.)", re.IGNORECASE)
_ESCAPED_COLON = re.compile(r"\\u003[aA]")
_TOKEN = re.compile(r'(?P<text>"[^"\\]*(?:\\.[^"\\]*)*")(?P<colon>\s*:)?|[{}]|[-+.\w]+')
_decode_at = json.JSONDecoder().raw_decode


class _BadNumber(Exception):
    pass


def parse_json(text: str, name: str, *, nan_is_null: bool = False) -> Document:
    decoder = json.JSONDecoder(
        parse_float=_decimal, parse_constant=(lambda _: None) if nan_is_null else _decimal
    )
    values, starts, end = [], [], 0
    try:
        while start := _NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
            starts.append(start.start())
    except json.JSONDecodeError as error:
        refuse_fence(text, name)
        if has_no_break_space(space := text[error.pos : error.pos + 1]):
            raise no_break_space(name, error.lineno, space) from None
        raise HillgateError(_explain(error, name)) from None
    except RecursionError:
        raise too_deep(name) from None
    except _BadNumber as number:
        token = next(t for t in _TOKEN.finditer(text) if not t["text"] and str(number) in t[0])
        raise _fault(name, token, f"{number} is not a finite number. Put it in quotes.") from None
    except ValueError:
        raise HillgateError(f"{name} has a number that is too long. Put it in quotes.") from None
    _refuse_half_characters(text, name)
    refuse_deep_nesting(values[0] if len(values) == 1 else values, name)
    _refuse_repeated_keys(text, values, name)
    if len(values) == 1:
        return Document(values[0], lambda key: _item_lines(text, key))
    return Document(values, lambda _: _lines_at(text, starts), is_stream=True)


def _decimal(typed: str) -> float | Bare:
    number = float(typed)
    if not math.isfinite(number):
        raise _BadNumber(typed)
    return number if repr(number) == typed else Bare(typed)


def _explain(error: json.JSONDecodeError, name: str) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if after.startswith(("//", "/*", "#")):
        cure = "JSON has no comments: remove this one, or write the file as YAML."
    elif re.match(r",\s*[\]}]", before[-1:] + after[:200]) or "trailing comma" in error.msg:
        cure = "Remove the comma before the closing bracket."
    elif not after or error.msg.startswith("Unterminated"):
        cure = "The file ends early: close what is open, or restore the file."
    elif after.startswith(("'", "“", "‘")):
        cure = 'Put text in straight double quotes (").'
    else:
        cure = "Check the commas, brackets, quotes and backslashes there."
    problem = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"{name}:{error.lineno}: not valid JSON at column {error.colno} ({problem}). {cure}"


def _refuse_repeated_keys(text: str, values: list[Any], name: str) -> None:
    # Parsing drops a repeated key with its colon. Unless an escape has made another colon, equal
    # counts therefore spare the slow search.
    kept = msgspec.json.encode(values, enc_hook=str).count(b":")
    if kept == text.count(":") and not _ESCAPED_COLON.search(text):
        return
    open_objects: list[set[str]] = []
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token["colon"]:
            if (key := json.loads(token["text"])) in open_objects[-1]:
                problem = f"the key {token['text']} appears twice in one object. Merge the two."
                raise _fault(name, token, problem)
            open_objects[-1].add(key)


def _refuse_half_characters(text: str, name: str) -> None:
    for escape in _ESCAPE.finditer(text):
        if escape["half"]:
            problem = f"{escape[0]} is half of a character. Remove it, or write the whole one."
            raise _fault(name, escape, problem)


def _fault(name: str, place: re.Match[str], problem: str) -> HillgateError:
    (line,) = _lines_at(place.string, [place.start()])
    return HillgateError(f"{name}:{line}: {problem}")


def list_span(text: str, key: str | None) -> tuple[int, int]:
    """In valid JSON, where the brackets are of the whole, or of the list under a top-level key."""
    opening = _opening(text, key)
    return opening, _decode_at(text, opening)[1] - 1


def _opening(text: str, key: str | None) -> int:
    top = len(text) - len(text.lstrip())
    if key is None:
        return top
    members = _members(text, top)
    pairs = zip(members, members, strict=True)
    return next(value for name, value in pairs if _decode_at(text, name)[0] == key)


def _item_lines(text: str, key: str | None) -> list[int]:
    return _lines_at(text, _members(text, _opening(text, key)))


def _members(text: str, opening: int) -> Iterator[int]:
    """Where each item starts, or each key and each value."""
    end = opening + 1
    while (found := _NOT_SEPARATOR.search(text, end)) and found[0] not in "]}":
        yield (start := found.start())
        _, end = _decode_at(text, start)


def _lines_at(text: str, offsets: Iterable[int]) -> list[int]:
    breaks = (text.count("\n", start, end) for start, end in pairwise([0, *offsets]))
    return [1 + above for above in accumulate(breaks)]
