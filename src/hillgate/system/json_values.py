"""Reading an answer as JSON, and comparing JSON values."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from hillgate.system import limits
from hillgate.system.errors import CheckError
from hillgate.system.words import composed

_OPENING = re.compile(r"""\{\s*["}]|\[\s*(?:[-\d"{\[\]]|true|false|null)""")
_FENCED = re.compile(r"^```\w*\n([^`]*)\n```", re.MULTILINE)
# Each costs a pass over the answer.
_MOST_FALSE_STARTS = 1000


class NotJsonError(Exception):
    """Its message is the reason that a check gives."""


def _whole_number(digits: str) -> int | float:
    # int() refuses very long numbers.
    return int(digits) if len(digits) < 1000 else float(digits)


def _refuse_constant(_: str) -> NoReturn:
    raise ValueError("JSON has no NaN or Infinity")


_DECODER = json.JSONDecoder(parse_int=_whole_number, parse_constant=_refuse_constant)


def parsed(answer: str) -> Any:
    try:
        document = _DECODER.decode(answer)
    except ValueError as error:
        fault = "it is inside a Markdown code fence" if answer.lstrip()[:3] == "```" else error
        raise NotJsonError(f"is not JSON: {fault}") from None
    except RecursionError:
        raise _too_deep() from None
    level: list[Any] = [document]
    for _ in range(limits.NESTING_DEPTH):
        level = [child for node in level for child in _children(node)]
    if any(isinstance(node, dict | list) for node in level):
        raise _too_deep()
    return document


def embedded(text: str) -> Iterator[Any]:
    """The objects and lists in prose, and any value that fills the text or a fence."""
    for whole in (text, *_FENCED.findall(text)):
        try:
            yield parsed(whole)
        except NotJsonError:
            continue
    position = false_starts = 0
    while opening := _OPENING.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            position, false_starts = opening.start() + 1, false_starts + 1
            if false_starts > _MOST_FALSE_STARTS:
                raise CheckError(
                    "the answer has too many broken pieces of JSON to search"
                ) from None
        else:
            # In prose, [1] is a citation.
            if not re.fullmatch(r"\[\d+\]", text[opening.start() : position]):
                yield value


def same(wanted: Any, given: Any, *, extra_keys: bool = False) -> bool:
    return first_difference(wanted, given, extra_keys=extra_keys) is None


def first_difference(
    wanted: Any, given: Any, *, extra_keys: bool = False, place: str = "$"
) -> str | None:
    """Equality as JSON has it: 1 is 1.0, but not true."""
    parts: list[tuple[str, Any, Any]]
    if isinstance(wanted, dict) and isinstance(given, dict):
        if missing := [key for key in wanted if key not in given]:
            return f"{place}.{missing[0]} is missing"
        if not extra_keys and (spare := [key for key in given if key not in wanted]):
            return f"{place}.{spare[0]} should not be there"
        parts = [(f"{place}.{key}", item, given[key]) for key, item in wanted.items()]
    elif isinstance(wanted, list) and isinstance(given, list) and len(wanted) == len(given):
        parts = [(f"{place}[{n}]", item, given[n]) for n, item in enumerate(wanted)]
    elif _comparable(wanted) == _comparable(given):
        return None
    else:
        ours, theirs = (json.dumps(v, ensure_ascii=False, default=str) for v in (wanted, given))
        return f"{place} is {theirs}, not {ours}"
    found = (first_difference(w, g, extra_keys=extra_keys, place=at) for at, w, g in parts)
    return next(filter(None, found), None)


def _comparable(value: Any) -> object:
    return composed(value) if isinstance(value, str) else (isinstance(value, bool), value)


def _children(node: Any) -> Any:
    return node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()


def _too_deep() -> CheckError:
    return CheckError(f"the answer nests deeper than the limit of {limits.NESTING_DEPTH} levels")
