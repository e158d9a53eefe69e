"""The values in a request that could vary by chance, each with its place and its form."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from hillgate.results import times
from hillgate.results.captures import RequestPart, RequestSetup, StoredCall, Varying, VaryingKind

_PLACE_CHARS = 24
_SHORTEST_ID, _LONGEST_ID = 6, 128
# It does not start with the letter of an escape such as \n.
_WORD = re.compile(rf"(?<!\\)[\w-]{{{_SHORTEST_ID},}}", re.ASCII)
_IN_TEMPORARY_FOLDER = re.compile(r"(/(?i:[\w.]*te?mp\w*)|/T)/[\w./-]*$|/(?=tmp$)", re.ASCII)
# Ids that are random as a whole, though two of them may start alike.
_WHOLE_ID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-z]{20,}|[\da-f]{8,}", re.I)
# Its prefix says that the number names something, and measures nothing.
_TICKET = re.compile(r"[A-Z]{2,}-(?=\d{4,}$)")
# In a form, each stands for one random character. The narrowest that fits is used.
_ALPHABETS = {
    "@": "[0-9]",
    "#": "[0-9a-f]",
    "%": "[0-9A-F]",
    "^": "[0-9A-Z]",
    "*": "[0-9a-z_]",
    "?": r"[\w-]",
}

Texts = list[tuple[RequestPart, str]]


class Word(NamedTuple):
    """A time, or a run of characters that is long enough for an id."""

    start: int
    end: int
    text: str
    # What it would be if it varied. None for a plain word or number.
    kind: VaryingKind | None
    # The text before it, without other such values.
    place: str = ""


def texts_of(setup: RequestSetup, messages: Iterable[str]) -> Texts:
    texts: Texts = [
        ("prompt", setup.system),
        ("tool", setup.tools),
        ("parameter", setup.parameters),
    ]
    return texts + [("message", message) for message in messages]


def changed(
    setup: RequestSetup, messages: Iterable[str], change: Callable[[str], str]
) -> tuple[RequestSetup, tuple[str, ...]]:
    system, tools, parameters = map(change, (setup.system, setup.tools, setup.parameters))
    setup = RequestSetup(setup.endpoint, setup.model, system, tools, parameters)
    return setup, tuple(map(change, messages))


@lru_cache(maxsize=512)
def words_in(text: str) -> tuple[Word, ...]:
    words, before, done = [], "", 0
    for start, end, is_time in _spans(text):
        kind = "time" if is_time else _kind(text, start, end)
        before = (before + text[done:start])[-_PLACE_CHARS:]
        words.append(Word(start, end, text[start:end], kind, before if kind else ""))
        before += "…" if kind else text[start:end]
        done = end
    return tuple(words)


def _spans(text: str) -> Iterator[tuple[int, int, bool]]:
    done = 0
    for time in re.finditer(times.TIME, text):
        yield from ((*word.span(), False) for word in _WORD.finditer(text, done, time.start()))
        yield *time.span(), True
        done = time.end()
    yield from ((*word.span(), False) for word in _WORD.finditer(text, done))


def _kind(text: str, start: int, end: int) -> VaryingKind | None:
    if end - start > _LONGEST_ID:
        return None
    if text[start - 1 : start] in ("/", "."):
        path = text[max(0, start - 200) : start] + "tmp" * text.startswith("tmp", start)
        if _IN_TEMPORARY_FOLDER.search(path):
            return "temporary path"
    return "random id" if _has_letter_and_digit(text[start:end]) else None


def form_among(values: Sequence[str]) -> str | None:
    """What ids of one length share, with a sign for each random character.

    None unless they differ as random ids do, and not as words or numbers.
    """
    columns = ["".join(set(column)) for column in zip(*values, strict=True)]
    differing = [n for n, column in enumerate(columns) if column[1:]]
    ticket = all(map(_TICKET.match, values)) and _TICKET.match(values[0])
    if ticket and differing[2:] and differing[0] >= ticket.end():
        return ticket[0].ljust(len(columns), "@")
    if len(differing) < _SHORTEST_ID - 1:
        return None
    if not _has_letter_and_digit("".join(columns[n] for n in differing)):
        return None
    start, end = differing[0], differing[-1] + 1
    for whole in _WHOLE_ID.finditer(values[0]):
        is_shared = all(_WHOLE_ID.fullmatch(value, *whole.span()) for value in values)
        if is_shared and whole.start() < end and start < whole.end():
            start, end = min(start, whole.start()), max(end, whole.end())
    random = "".join(column for column in columns[start:end] if column != "-")
    sign = next(s for s, alphabet in _ALPHABETS.items() if re.fullmatch(f"{alphabet}+", random))
    middle = "".join("-" if column == "-" else sign for column in columns[start:end])
    return values[0][:start] + middle + values[0][end:] if middle[_SHORTEST_ID - 1 :] else None


def random_part(value: str, form: str) -> str:
    """A ticket's number keeps its prefix, which tells it from other numbers."""
    if _TICKET.match(value):
        return value
    signs = [n for n, sign in enumerate(form) if sign in _ALPHABETS]
    return value[signs[0] : signs[-1] + 1] if signs else ""


def has_form(value: str, varying: Varying) -> bool:
    if varying.kind == "time":
        return times.form_of(value) == varying.form
    pattern = "".join(_ALPHABETS.get(sign, re.escape(sign)) for sign in varying.form)
    part = random_part(value, varying.form)
    # FAILED in the place of a code such as A7K2PQ is no code.
    is_random = part and (varying.kind == "temporary path" or _has_letter_and_digit(part))
    return bool(is_random and re.fullmatch(pattern, value, re.ASCII))


def _has_letter_and_digit(text: str) -> bool:
    return bool(re.search("[0-9]", text) and re.search("[A-Za-z]", text))


def texts_in(calls: Iterable[StoredCall]) -> list[str]:
    return [text for call in calls for _, text in texts_of(call.setup, call.messages)]


def places_of(varying: Iterable[Varying], texts: Iterable[str]) -> dict[str, list[Varying]]:
    """Every place in the texts that holds one of these values."""
    by_value = {each.value: each for each in varying}
    places: dict[str, list[Varying]] = {}
    for text in dict.fromkeys(texts if by_value else ()):
        for word in words_in(text):
            if word.text in by_value:
                places.setdefault(word.place, []).append(by_value[word.text])
    return places


def labelled(text: str, places: dict[str, list[Varying]]) -> str:
    """For showing only: a label such as (time) stands for each value that fits its place."""

    def label(word: Word) -> str:
        fitting = (each for each in places.get(word.place, ()) if has_form(word.text, each))
        return next((f"({each.kind})" for each in fitting), word.text)

    return rewritten(text, label) if places else text


def rewritten(text: str, change: Callable[[Word], str]) -> str:
    parts, done = [], 0
    for word in words_in(text):
        parts += [text[done : word.start], change(word) if word.kind else word.text]
        done = word.end
    return "".join([*parts, text[done:]])
