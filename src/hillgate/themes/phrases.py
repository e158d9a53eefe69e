"""Finds a phrase that recurs word for word inside texts that are otherwise unlike."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from hillgate.themes.resemblance import FILLER, spread

_LENGTH = 4
_READ_CHARS = 2000
_MOST_PHRASES = 8
_FEWEST_TEXTS = 4
_LEAST_SHARE = 0.05


def recurring_phrases(
    pairs: Sequence[tuple[str, str]], passing: Sequence[str]
) -> Iterator[tuple[str, list[int]]]:
    """For (text, prompt) pairs, each phrase with the positions that it claims, commonest first."""
    sample = {i: _phrases(*pairs[i]) for i in spread(len(pairs))}
    counts = Counter(phrase for phrases in sample.values() for phrase in phrases)
    fewest = max(_FEWEST_TEXTS, _LEAST_SHARE * len(sample))
    common = [phrase for phrase, count in counts.most_common(200) if count >= fewest]
    left = list(range(len(pairs)))
    for _ in range(_MOST_PHRASES):
        counts = Counter(p for i in sample.keys() & left for p in common if p in sample[i])
        telling = [
            phrase
            for phrase in common
            if counts[phrase] >= fewest
            and 6 * _share(phrase, passing) < counts[phrase] / len(sample)
        ]
        if not telling:
            return
        phrase = max(telling, key=counts.__getitem__)
        members = [i for i in left if phrase in pairs[i][0]]
        yield _in_full(phrase, [pairs[i][0] for i in members[:20]]), members
        left = [i for i in left if phrase not in pairs[i][0]]


def _phrases(text: str, prompt: str) -> dict[str, None]:
    words = text[:_READ_CHARS].split(" ")
    weighty = [word.lower() not in FILLER and any(map(str.isalpha, word)) for word in words]
    starts = (i for i in range(len(words) - _LENGTH + 1) if sum(weighty[i : i + _LENGTH]) > 2)
    phrases = (" ".join(words[i : i + _LENGTH]) for i in starts)
    return dict.fromkeys(phrase for phrase in phrases if phrase.strip(".?!") not in prompt)


def _in_full(phrase: str, texts: Sequence[str]) -> str:
    """The phrase, with the words that follow it in all these texts."""
    columns = zip(*(text[text.index(phrase) :][:200].split() for text in texts), strict=False)
    agreed = takewhile(lambda column: len(set(column)) == 1, columns)
    return " ".join(column[0] for column in agreed) or phrase


def _share(phrase: str, texts: Sequence[str]) -> float:
    return sum(phrase in text for text in texts) / (len(texts) or 1)
