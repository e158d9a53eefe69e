"""Finds texts that say much the same thing, in time linear in their number.

Clusters are learnt from a bounded sample. Each is then reduced to its typical words, by which
every text is placed.
"""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Words = frozenset[str]

SAMPLE = 200
_READ_CHARS = 400
_LONGEST_LEAD_IN = 20
_ROUNDS = 3
_SHORT_TEXT_WORDS = 14
# The least mean cosine between the texts of two clusters that are joined.
_ALIKE = 0.2
# Two wordings that each recur word for word are different messages, unless this close.
_SAME_MESSAGE = 0.65
_RECURRING = 4
# The least cosine between a text and the typical words of the cluster that takes it.
_OVERLAP = 0.25

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。]")
_ASCII_GAPS = bytes(c if chr(c).isalnum() or c == ord("_") else ord(" ") for c in range(256))
FILLER = frozenset(
    _WORD.findall(
        "a an and are as at be been but by d for from had has have hello hi i if in is it its ll "
        "m me my of on or our please re s so t thank thanks that the their there this to us ve "
        "was we were will with you your"
    )
)


class Cluster(NamedTuple):
    # Positions in the texts given, the most typical first.
    members: list[int]
    words: Words


def own_words(pairs: Sequence[tuple[str, str]]) -> list[Words]:
    """For each (text, prompt), the text's words without filler and without echoes of the prompt."""
    sample = [(set(_split(pairs[i][0])), _split(pairs[i][1])) for i in spread(len(pairs))]
    echoed = _counts(text.intersection(prompt) for text, prompt in sample)
    # A word that is often said unprompted is no echo, even where the prompt happens to have it.
    unprompted = {w for w, n in _counts(text for text, _ in sample).items() if echoed[w] < 0.6 * n}
    return [
        frozenset(_split(text)).difference(FILLER, set(_split(prompt)) - unprompted)
        for text, prompt in pairs
    ]


def _split(text: str) -> list[str]:
    text = text[:_READ_CHARS].lower()
    if text.isascii():  # Several times quicker than the pattern.
        return text.encode().translate(_ASCII_GAPS).decode().split()
    return _WORD.findall(text)


def spread(count: int) -> list[int]:
    """At most SAMPLE positions, scattered so that a repeating order cannot hide a cause."""
    if count <= SAMPLE:
        return list(range(count))
    return sorted({int(step * 0.6180339887498949 % 1 * count) for step in range(SAMPLE)})


def clusters(texts: Sequence[Words], passing: Sequence[Words] = ()) -> list[Cluster]:
    """Groups alike texts. Wording that the `passing` texts share too is not a sign of anything."""
    found: list[Cluster] = []
    left = [position for position, text in enumerate(texts) if text]
    usual = {word: count / len(passing) for word, count in _counts(passing).items()}
    for _ in range(_ROUNDS):
        sample = [texts[left[i]] for i in spread(len(left))]
        # Wording common to all failures hides their differences, so it is a last resort.
        typical = _learn(sample, usual, _everywhere(sample)) or _learn(sample, usual, frozenset())
        placed = _place(texts, left, typical)
        if not placed:
            break
        found += placed
        taken = {position for cluster in placed for position in cluster.members}
        left = [position for position in left if position not in taken]
    return found


def shared_phrase(text: str, typical: Words) -> str:
    """The sentence of `text` with the most typical words, up to the last of them."""
    sentences = _SENTENCE_END.split(text[:_READ_CHARS])
    sentence = max(sentences, key=lambda each: len(typical.intersection(_split(each))))
    hits = [match for match in _WORD.finditer(sentence) if match[0].lower() in typical]
    if not hits:
        return sentence
    start = hits[0].start() if hits[0].start() > _LONGEST_LEAD_IN else 0
    end = hits[-1].end()
    phrase = sentence[start : end + 2 * sentence.startswith(("'t", "’t"), end)]
    return re.sub(r" \([^)]*$", "", phrase)


def _counts(texts: Iterable[Iterable[str]]) -> Counter[str]:
    return Counter(word for text in texts for word in text)


def _everywhere(sample: Sequence[Words]) -> Words:
    return frozenset(word for word, count in _counts(sample).items() if count >= 0.9 * len(sample))


def _learn(sample: Sequence[Words], usual: dict[str, float], faint: Words) -> list[Words]:
    """The typical words of each cluster in the sample. `faint` words together weigh half a word."""
    weights = {
        word: 0.5 / len(faint) if word in faint else 1.0
        for word, count in _counts(sample).items()
        if usual.get(word, 0) <= count / len(sample) / 3 and not any(map(str.isdigit, word))
    }
    found = []
    for group in _agglomerate([_unit(text, weights) for text in sample]):
        members = [sample[i] for i in group]
        shared = frozenset(w for w, n in _counts(members).items() if n >= max(2, len(group) * 0.4))
        typical = shared.intersection(weights) - faint
        length = sum(len(text - faint) for text in members) / len(members)
        if _beyond_chance(len(typical), length, len(group)):
            found.append(typical)
    return found


def _beyond_chance(shared: int, length: float, texts: int) -> bool:
    """Long texts on one subject share many words, and any two short ones may share a couple."""
    if length > _SHORT_TEXT_WORDS:
        return shared > 0.6 * length
    return shared >= (2 if texts > 4 else 3) or shared > length / 2


def _unit(text: Words, weights: dict[str, float]) -> dict[str, float]:
    # Sorted, so that sums do not depend on how this process hashes strings.
    vector = {word: weights[word] for word in sorted(text) if word in weights}
    total = sum(vector.values())
    return {word: math.sqrt(weight / total) for word, weight in vector.items()}


def _agglomerate(vectors: Sequence[dict[str, float]]) -> list[list[int]]:
    """Average-link clustering by nearest-neighbour chains. Lone texts are left out."""
    groups = _twins(vectors)
    links = _cosines({first: vectors[first] for first in groups})
    recurring = [first for first, group in groups.items() if len(group) >= _RECURRING]
    for this, other in itertools.permutations(recurring, 2):
        if links[this].get(other, 1) < _SAME_MESSAGE:
            del links[this][other]
    chain: list[int] = []
    while links:
        chain = chain or [next(iter(links))]
        this = chain[-1]
        near = links[this]
        other = max(near, key=near.__getitem__, default=this)
        if near.get(other, 0) < _ALIKE:
            for neighbour in links.pop(chain.pop()):
                del links[neighbour][this]
        elif len(chain) > 1 and near.get(chain[-2], 0) >= near[other]:
            _join(chain.pop(), chain.pop(), groups, links)
        else:
            chain.append(other)
    return [group for group in groups.values() if len(group) > 1]


def _twins(vectors: Sequence[dict[str, float]]) -> dict[int, list[int]]:
    """Texts that differ only in a few words of their own, keyed by the first of them."""
    counts = _counts(vectors)
    twins: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for position, vector in enumerate(vectors):
        if vector:
            frame = tuple(word for word in vector if counts[word] > 1)
            twins[frame if 2 * len(frame) >= len(vector) else tuple(vector)].append(position)
    return {members[0]: members for members in twins.values()}


def _cosines(vectors: dict[int, dict[str, float]]) -> dict[int, dict[int, float]]:
    links: dict[int, dict[int, float]] = {}
    holders: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for this, vector in vectors.items():
        near = links[this] = {}
        for word, weight in vector.items():
            for other, theirs in holders[word]:
                near[other] = near.get(other, 0) + weight * theirs
            holders[word].append((this, weight))
        for other, cosine in near.items():
            links[other][this] = cosine
    return links


def _join(
    gone: int, kept: int, groups: dict[int, list[int]], links: dict[int, dict[int, float]]
) -> None:
    share = len(groups[gone]) / (len(groups[gone]) + len(groups[kept]))
    groups[kept] += groups.pop(gone)
    theirs, ours = links.pop(gone), links[kept]
    del theirs[kept], ours[gone]
    for other in ours | theirs:
        mean = share * theirs.get(other, 0) + (1 - share) * ours.get(other, 0)
        ours[other] = links[other][kept] = mean
        links[other].pop(gone, None)


def _place(texts: Sequence[Words], positions: Sequence[int], typical: list[Words]) -> list[Cluster]:
    fits: list[list[tuple[float, int]]] = [[] for _ in typical]
    holders = defaultdict(list)
    for index, cluster_words in enumerate(typical):
        for word in cluster_words:
            holders[word].append(index)
    known = frozenset(holders)
    best_for: dict[Words, tuple[float, int]] = {}
    for position in positions:
        if shared := texts[position] & known:
            if shared not in best_for:
                hits = Counter(index for word in shared for index in holders[word])
                best_for[shared] = min(
                    (-count / len(typical[index]), index) for index, count in hits.items()
                )
            misfit, index = best_for[shared]
            hits_needed = _OVERLAP * math.sqrt(len(typical[index]) * len(texts[position]))
            if -misfit * len(typical[index]) >= hits_needed:
                fits[index].append((misfit, position))
    return [
        Cluster([position for _, position in sorted(members)], cluster_words)
        for members, cluster_words in zip(fits, typical, strict=True)
        if len(members) > 1
    ]
