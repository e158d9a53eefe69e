"""Cuts two long texts down to the places where they differ."""

import os
import re
from difflib import SequenceMatcher
from functools import lru_cache

_TOKEN = re.compile(r"\s+|[A-Za-z0-9À-ɏ]+|.")
# Matching takes quadratic time, and no excerpt has room for more.
_MOST_MATCHED_CHARS = 3000
_GAP = "…"


@lru_cache(maxsize=2048)
def differences(
    before: str, after: str, width: int, reach: int = _MOST_MATCHED_CHARS
) -> tuple[str, str]:
    """Both texts, with long shared stretches left out if either is longer than `width`.

    Shared stretches are sought for `reach` characters after the first difference.
    """
    if max(len(before), len(after)) <= width or before == after:
        return before, after
    head = _shared_start(before, after)
    before, after = before[len(head) :], after[len(head) :]
    tail = _shared_start(before[::-1], after[::-1])[::-1]
    reach = min(reach, _MOST_MATCHED_CHARS)
    middles = (_first(text.removesuffix(tail), reach) for text in (before, after))
    old, new = map(_TOKEN.findall, middles)
    context = max(width // 8, 16)
    pairs = [(_last(head, 2 * context),) * 2]
    for kind, *bounds in SequenceMatcher(None, old, new).get_opcodes():
        was, now = "".join(old[bounds[0] : bounds[1]]), "".join(new[bounds[2] : bounds[3]])
        if kind == "equal" and len(was) > 3 * context:
            was = now = _first(was, context) + _last(was, context).removeprefix(_GAP)
        pairs.append((was, now))
    pairs.append((_first(tail, 2 * context),) * 2)
    return "".join(pair[0] for pair in pairs), "".join(pair[1] for pair in pairs)


def _shared_start(one: str, other: str) -> str:
    return os.path.commonprefix([one, other])  # noqa: RUF071


def _first(text: str, chars: int) -> str:
    return text if len(text) <= chars else re.sub(r"(?<=\s)\w+$", "", text[:chars]) + _GAP


def _last(text: str, chars: int) -> str:
    return text if len(text) <= chars else _GAP + re.sub(r"^\w+(?=\s)", "", text[-chars:])
