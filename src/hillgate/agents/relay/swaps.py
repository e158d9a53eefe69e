"""Matches a try's requests to a recording in which some values vary by chance.

Each such value of the recording is swapped for this try's, in requests and in replies alike.
"""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents.relay.replacing import replaced, replaced_in_reply
from hillgate.results import times
from hillgate.results.captures import Clock, StoredCall, Varying
from hillgate.results.varying import (
    Word,
    has_form,
    places_of,
    random_part,
    rewritten,
    texts_in,
    words_in,
)

_SHORTEST_FRAGMENT = 4


class Swaps(Struct, frozen=True):
    # The recording's values that vary, by their text.
    varying: Mapping[str, Varying]
    # From the random part of each of the recording's ids and paths to this try's.
    ids: Mapping[str, str] = {}
    # Each of the recording's times with this try's. One may pair with several, as seconds pass.
    times: tuple[tuple[str, str], ...] = ()
    used: tuple[Varying, ...] = ()

    def extended(
        self, old: Sequence[str], old_clock: Clock, new: Sequence[str], new_clock: Clock
    ) -> "Swaps | None":
        """With the further swaps that turn the old texts into the new. None if none do."""
        ids, pairs, used = dict(self.ids), dict.fromkeys(self.times), dict.fromkeys(self.used)
        for was, now in _differing_words(old, new):
            if not ((varying := self.varying.get(was)) and has_form(now, varying)):
                continue
            if varying.kind != "time":
                ids.setdefault(random_part(was, varying.form), random_part(now, varying.form))
            elif (was, now) in pairs or times.is_same_distance(was, old_clock, now, new_clock):
                pairs[was, now] = None
            used[varying] = None
        # What were two ids must still be two.
        added = [now for was, now in ids.items() if was not in self.ids]
        if len({*ids.values()}) < len(ids) or any(now in text for now in added for text in old):
            return None
        swaps = replace(self, ids=ids, times=tuple(pairs), used=tuple(used))
        is_match = len(old) == len(new) and all(map(swaps.explains, old, new))
        return swaps if is_match else None

    def explains(self, old: str, new: str) -> bool:
        """Whether these swaps, and nothing else, turn the old text into the new."""
        old = replaced([old], self.ids)[0]
        if old == new:
            return True
        before, after = ([time[0] for time in re.finditer(times.TIME, text)] for text in (old, new))
        old_rest, new_rest = (re.sub(times.TIME, "\0", text) for text in (old, new))
        if len(before) != len(after) or old_rest != new_rest:
            return False
        pairs = zip(before, after, strict=True)
        return all(was == now or (was, now) in self.times for was, now in pairs)

    def in_reply(self, body: str) -> str:
        """The reply with this try's values where the model repeated the recording's."""
        return replaced_in_reply(body, {**self.ids, **dict(self.times)})

    def stale_text(self, recorded: str, swapped: str, request: Sequence[str]) -> str | None:
        """What the model made of a value, if no swap can make it anew: "tomorrow is 2 March".

        It is given what the model said, before and after `in_reply`.
        """

        def is_given(text: str) -> bool:
            return any(text in part for part in request)

        fragments = re.findall(rf"[a-z\d]{{{_SHORTEST_FRAGMENT},}}", swapped.lower())
        for was, now in ((_plain(was), _plain(now)) for was, now in self.ids.items()):
            left = (f for f in fragments if f in was and f not in now)
            if stale := was if was in _plain(swapped) else next(left, None):
                return stale
        # The same text also stands for a fixed time, so the model may have meant either.
        unclear = (was for was, _ in self.times if was in recorded and is_given(was))
        is_new_day = any(times.date_in(was) != times.date_in(now) for was, now in self.times)
        mentions = (found[0] for found in re.finditer(times.MENTION, swapped if self.times else ""))
        dated = (text for text in mentions if is_new_day or times.date_in(text) != text)
        return next(unclear, None) or next((text for text in dated if not is_given(text)), None)

    def as_recorded(self, text: str, calls: Sequence[StoredCall], clock: Clock) -> str:
        """For showing only: the text with the recording's values where those would be ignored."""
        text = replaced([text], {now: was for was, now in self.ids.items()})[0]
        old = dict.fromkeys(texts_in(calls))
        places = places_of(self.varying.values(), old)

        def is_ignored(value: str, varying: Varying) -> bool:
            if varying.kind != "time":
                return has_form(value, varying) and not any(value in text for text in old)
            clocks = (call.clock for call in calls if call.clock)
            return any(times.is_same_distance(varying.value, then, value, clock) for then in clocks)

        def recorded(word: Word) -> str:
            fitting = (v.value for v in places.get(word.place, ()) if is_ignored(word.text, v))
            return next(fitting, word.text)

        return rewritten(text, recorded)


def _differing_words(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str]]:
    texts = (pair for pair in zip(old, new, strict=False) if pair[0] != pair[1])
    words = (pair for a, b in texts for pair in zip(words_in(a), words_in(b), strict=False))
    return [(was.text, now.text) for was, now in words if was.text != now.text]


def _plain(text: str) -> str:
    return text.lower().replace("-", "")
