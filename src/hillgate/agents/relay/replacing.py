"""Replaces texts in a model's reply, also where a stream has cut them into pieces."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

# A JSON string, after its field's name if it has one.
_STRING = re.compile(r'(?:"(\w+)"\s*:\s*)?"([^"\\\n]*(?:\\.[^"\\\n]*)*)"')


def replaced_in_reply(body: str, swaps: Mapping[str, str], spared: Collection[str] = ()) -> str:
    """The pieces are in successive fields of one name. `spared` names fields to leave alone."""
    fields = defaultdict(list)
    for string in _STRING.finditer(body):
        if string[1] not in spared:
            fields[string[1]].append(string)
    edits = []
    for strings in fields.values():
        texts = replaced([string[2] for string in strings], swaps)
        edits += [(string.span(2), text) for string, text in zip(strings, texts, strict=True)]
    parts, done = [], 0
    for (start, end), text in sorted(edits):
        parts += [body[done:start], text]
        done = end
    return "".join([*parts, body[done:]])


def replaced(pieces: Sequence[str], swaps: Mapping[str, str]) -> list[str]:
    """Replaces in the pieces as if they were one text. A new value goes where the old began."""
    whole = "".join(pieces)
    if not (present := sorted((old for old in swaps if old in whole), key=len, reverse=True)):
        return list(pieces)
    characters = list(whole)
    for found in re.finditer("|".join(map(re.escape, present)), whole):
        characters[found.start() : found.end()] = [swaps[found[0]], *[""] * (len(found[0]) - 1)]
    changed, start = [], 0
    for piece in pieces:
        changed.append("".join(characters[start : start + len(piece)]))
        start += len(piece)
    return changed
