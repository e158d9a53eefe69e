"""Finds texts that plainly share their wording. It compares words, not meaning."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import takewhile
from typing import NamedTuple

from hillgate.system.words import words as split_words

_FILLER_TEXT = (
    "0 a an and are as at be been but by for from had has have hello hi i if in is it its me "
    "my of on or our please so thank thanks that the their there this to us was we were will "
    "with you your d ll m re s t ve"
)
_FILLER = frozenset(_FILLER_TEXT.split())
# Of a long text, this much is read at each end.
_READ_CHARS = 500
_MOST_PASSING = 200
_MOST_GROUPS = 300
# Short texts are compared by their words. Long ones on one subject share many words by chance,
# so they must share a phrase.
_SHORT_WORDS = 14
_PHRASE_WORDS = 4
# The least cosine between a text and the group that it joins.
_ALIKE = 0.2
# Wordings that each recur word for word are different messages, unless they are this close.
_SAME_MESSAGE = 0.6
_RECURRING = 4


class Text(NamedTuple):
    said: str
    # What it may merely be repeating: its prompt, and the base's answer.
    given: str = ""


def words(text: str) -> list[str]:
    """In lower case, with every id and number as 0."""
    return [_plain(word) for word in split_words(_ends(text))]


def template(text: Text) -> tuple[str, ...]:
    """What is left of a text once ids, numbers and the words that it was given are taken out."""
    echoes = _FILLER.union(words(text.given))
    return tuple(word for word in words(text.said) if word not in echoes)


def shared_wording(
    texts: Sequence[Text], passing: Sequence[str] = ()
) -> Iterator[tuple[str, list[int]]]:
    """Each wording, with the positions of its texts. What `passing` texts say too is no sign."""
    sample = passing[:: len(passing) // _MOST_PASSING + 1]
    usual = _common([set(words(text)) for text in sample], 0.1)
    own = {n: frozenset(template(text)) - usual for n, text in enumerate(texts)}
    # A greeting that nearly all share would hide their differences, so it is a last resort.
    for faint in (_common(list(own.values()), 0.9), frozenset[str]()):
        short = {n: kept for n in own if 0 < len(kept := own[n] - faint) <= _SHORT_WORDS}
        for typical, group in _alike(short):
            yield _quote(texts[group[0]].said, typical), group
            own = {n: own[n] for n in own.keys() - group}
    yield from _with_a_phrase({n: texts[n] for n in sorted(own)}, sample)


def _common(texts: Sequence[Set[str]], share: float) -> frozenset[str]:
    counts = Counter(word for text in texts for word in text)
    return frozenset(word for word, count in counts.items() if count >= share * len(texts))


def _alike(texts: Mapping[int, frozenset[str]]) -> Iterator[tuple[Set[str], list[int]]]:
    """Each wording joins the group that it is most like, or starts one. The commonest go first."""
    twins = defaultdict(list)
    for position in sorted(texts):
        twins[texts[position]].append(position)
    groups: list[tuple[Counter[str], list[int]]] = []
    for text, positions in sorted(twins.items(), key=lambda pair: -len(pair[1])):
        near = [(_cosine(text, g[0]), n) for n, g in enumerate(groups) if not text.isdisjoint(g[0])]
        likeness, nearest = max(near, default=(0, 0))
        if likeness >= (_SAME_MESSAGE if len(positions) >= _RECURRING else _ALIKE):
            groups[nearest][0].update(dict.fromkeys(text, len(positions)))
            groups[nearest][1].extend(positions)
        elif len(groups) < _MOST_GROUPS:
            groups.append((Counter(dict.fromkeys(text, len(positions))), positions))
    for counts, group in groups:
        typical = {word for word, count in counts.items() if count >= max(2, 0.4 * len(group))}
        length = counts.total() / len(group)
        # Any two short texts may share a word or two.
        if len(typical) >= (2 if len(group) > _RECURRING else 3) or len(typical) > length / 2:
            yield typical, group


def _cosine(text: Set[str], group: Counter[str]) -> float:
    size = sum(count * count for count in group.values())
    return sum(group[word] for word in text) / math.sqrt(len(text) * size)


def _with_a_phrase(
    texts: Mapping[int, Text], passing: Sequence[str]
) -> Iterator[tuple[str, list[int]]]:
    usual = _common([_phrases(text) for text in passing], 0.03)
    holders = defaultdict(list)
    for position, text in texts.items():
        for phrase in sorted(_phrases(text.said) - _phrases(text.given) - usual):
            holders[phrase].append(position)
    taken: set[int] = set()
    for phrase, positions in sorted(holders.items(), key=lambda pair: -len(pair[1])):
        group = [position for position in positions if position not in taken]
        if len(group) >= max(_RECURRING, 0.05 * len(texts)):
            taken.update(group)
            yield _in_full(phrase, [texts[position].said for position in group[:20]]), group


def _in_full(phrase: str, texts: Sequence[str]) -> str:
    """The phrase, with the words that follow it in all these texts."""
    rests = (" ".join(_ends(text).split()).partition(phrase)[2].split() for text in texts)
    agreed = takewhile(lambda column: len(set(column)) == 1, zip(*rests, strict=False))
    return " ".join([phrase, *(column[0] for column in agreed)])


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _READ_CHARS else f"{text[:_READ_CHARS]} {text[-_READ_CHARS:]}"


def _plain(word: str) -> str:
    return word if word.isalpha() or not any(map(str.isdigit, word)) else "0"


def _phrases(text: str) -> set[str]:
    said = _ends(text).split()
    weighty = [word[0].isalpha() and word.lower() not in _FILLER for word in said]
    runs = (slice(n, n + _PHRASE_WORDS) for n in range(len(said) - _PHRASE_WORDS + 1))
    return {" ".join(said[run]) for run in runs if sum(weighty[run]) > 2}


def _quote(text: str, typical: Set[str]) -> str:
    """The sentence with the most typical words."""
    sentences = re.split(r"(?<=[.!?。])\s+|\n", _ends(text))
    return max(sentences, key=lambda sentence: len(typical & set(words(sentence))))
