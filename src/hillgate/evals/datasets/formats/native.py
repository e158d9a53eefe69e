"""hillgate's own format."""

import re
from functools import lru_cache
from typing import Any

from hillgate.evals.datasets.case_fields import CASE_FIELDS
from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Fault, snake_case
from hillgate.evals.datasets.source import Format, OpenedFile
from hillgate.system.documents.pasting import has_no_break_space
from hillgate.system.documents.tree import settle

_OTHER_NAMES = {"assert": "assertions", "asserts": "assertions"}
# A typo in one of these would quietly weaken the case. Shorter names resemble too many real words.
_GUARDED = (
    "stubs",
    "assertions",
    "critical",
    "expected",
    "expected_route",
    "messages",
    "side_effect_risk",
)
_EVERYDAY_NEIGHBOUR = re.compile(r"message|expected_?[0-9]")
# These are our fields only if they hold an object or a list. `state: draft` is the user's own.
_EVERYDAY_NAMES = frozenset({"state", "turns"})
_ALWAYS_OURS = CASE_FIELDS - _EVERYDAY_NAMES


def _read(source: OpenedFile) -> DatasetFile:
    file = source.read_each(f"native {source.syntax}", read_native)
    file.ids_span_files = True
    return file


def read_native(entry: dict[str, Any]) -> CaseDraft:
    fields, extra = {}, {}
    for key, value in entry.items():
        if key in _ALWAYS_OURS or (key in CASE_FIELDS and isinstance(value, dict | list | None)):
            fields[key] = value
        else:
            extra[key] = settle(value)
    faults = [Fault(key, _key_problem(key, meant)) for key in extra if (meant := meant_field(key))]
    return CaseDraft(fields, extra, faults)


@lru_cache(maxsize=1024)
def meant_field(key: str) -> str | None:
    """The hillgate field that this name looks like a typo of, if any."""
    name = snake_case(key[:100])
    if key in _EVERYDAY_NAMES or _EVERYDAY_NEIGHBOUR.fullmatch(name):
        return None
    close = (field for field in _GUARDED if _one_slip_away(name) & _one_slip_away(field))
    return name if name in CASE_FIELDS else _OTHER_NAMES.get(name) or next(close, None)


def slip_problem(meant: str) -> str:
    return f"did you mean '{meant}'? If the field is your own, give it another name."


def _key_problem(key: str, meant: str) -> str:
    if has_no_break_space(key):
        return f"the key holds a no-break space, which cannot be seen. Retype it as '{meant}'."
    return slip_problem(meant)


def _one_slip_away(word: str) -> set[str]:
    """The word, and the word less each letter. Two words one typo apart share one of these."""
    return {word[:n] + word[n + 1 :] for n in range(len(word) + 1)}


NATIVE = Format(
    rank=100,
    list_keys=("cases",),
    recognises=lambda source: True,
    read=_read,
    title="[hillgate's own](datasets.md)",
    recognised_by="`prompt`, `messages` or `turns`",
)
