"""What changed in an agent's requests to its model."""

import contextlib
import difflib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from hillgate.results import CaseResult
from hillgate.results.captures import Recording
from hillgate.results.credentials import without_credentials
from hillgate.results.model import Capture, RequestChange, RequestSetup, StoredCall
from hillgate.results.varying import changed, labelled, places_of, texts_in
from hillgate.system.text import shorten

MOST_CHANGES = 200
_CONTEXT_CHARS = 60
_EXCERPT_CHARS = 400

Redact = Callable[[str], str]


def request_changes(
    pairs: Sequence[tuple[CaseResult, CaseResult]], redact: Redact
) -> tuple[RequestChange, ...] | None:
    """Given cases beside the base's. None if no case has captured requests on both sides."""
    sides = [_without_varying(_captures(case), _captures(old)) for case, old in pairs]
    sides = [(here, base) for here, base in sides if _setups(here) and _setups(base)]
    if not sides:
        return None
    # Tries reach different prompts by chance, so any prompt that the base used is unchanged.
    known = {setup for _, base in sides for setup in _setups(base)}
    compared = cache(lambda old, new: tuple(differences(old, new, redact)))
    found: list[RequestChange] = []
    for here, base in sides:
        changes = [
            change
            for setup in _setups(here)
            if setup not in known
            for change in compared(_nearest(_setups(base), setup), setup)
        ]
        before, after = [c.template for c in base if c.template], here[0].template
        if before and after and after not in before:
            changes += _changed_lines("template", redact(before[0]), after)
        found += dict.fromkeys(changes)
    return joined(found)


def joined(changes: Iterable[RequestChange]) -> tuple[RequestChange, ...]:
    """Each change once, with its count of cases. The most widespread come first."""
    counts: Counter[RequestChange] = Counter()
    for change in changes:
        counts[replace(change, cases=1)] += change.cases
    return tuple(replace(change, cases=n) for change, n in counts.most_common(MOST_CHANGES))


def first_difference(
    expected: Sequence[StoredCall], setup: RequestSetup, messages: Sequence[str], redact: Redact
) -> RequestChange:
    """Between a request and the likeliest of those that the base made in its place."""
    if not expected:
        return RequestChange("request")
    nearest = _nearest([call.setup for call in expected], setup)
    for change in differences(nearest, setup, redact):
        return change
    candidates = (call.messages for call in expected if call.setup == nearest)
    base = max(candidates, key=lambda old: (len(old) == len(messages), shared_start(old, messages)))
    at = shared_start(base, messages)
    before, after = ("".join(side[at : at + 1]) for side in (base, messages))
    # If the messages are equal too, the recording was made with other replay-ignore patterns.
    part = "message" if before or after else "patterns"
    return _excerpted(part, "", *_words_that_differ(before, after), redact)


def _words_that_differ(before: str, after: str) -> tuple[str, str]:
    """Two messages without their JSON, and without the values that both have."""
    with contextlib.suppress(ValueError, RecursionError):
        old, new = (_values(msgspec.json.decode(text or "[]")) for text in (before, after))
        was = " ".join(value for value in old if value not in new)
        now = " ".join(value for value in new if value not in old)
        if was or now:
            return was, now
    return before, after


def _values(data: Any) -> list[str]:
    if isinstance(data, dict):
        data = [value for key, value in data.items() if key not in ("role", "type")]
    if isinstance(data, list):
        return [value for item in data for value in _values(item)]
    return [] if data is None else [str(data)]


def spoiler(recordings: Sequence[Recording]) -> RequestChange | None:
    """What differs between two tries' first requests, and is not known to vary by chance."""
    label = _labeller(recordings)

    def shown(call: StoredCall) -> StoredCall:
        setup, messages = changed(call.setup, call.messages, label)
        return replace(call, setup=setup, messages=messages)

    paths = [[shown(call) for call in recording.calls if call.gist] for recording in recordings]
    for first, *_ in filter(None, paths[1:]):
        asked = [(call.setup, call.messages) for call in paths[0]]
        if asked and (first.setup, first.messages) not in asked:
            return first_difference(paths[0], first.setup, first.messages, str)
    return None


def differences(old: RequestSetup, new: RequestSetup, redact: Redact) -> Iterator[RequestChange]:
    if old.model != new.model:
        yield _excerpted("model", "", old.model, new.model, redact)
    if old.endpoint.replace(old.model, "") != new.endpoint.replace(new.model, ""):
        yield _excerpted("endpoint", "", old.endpoint, new.endpoint, redact)
    yield from _changed_lines("prompt", redact(old.system), redact(new.system))
    for part, before, after in (
        ("tool", _members(old.tools), _members(new.tools)),
        ("parameter", _members(old.parameters), _members(new.parameters)),
    ):
        for name in before | after:
            if before.get(name) != after.get(name):
                yield _excerpted(part, name, before.get(name), after.get(name), redact)
        if part == "tool" and before.keys() == after.keys() and list(before) != list(after):
            yield _excerpted("parameter", "tool order", ", ".join(before), ", ".join(after), redact)


def _captures(case: CaseResult) -> list[Capture]:
    return [trial.trace.capture for trial in case.trials if trial.trace.capture]


def _labeller(recordings: Sequence[Recording], more: Iterable[str] = ()) -> Callable[[str], str]:
    varying = [each for recording in recordings for each in recording.varying]
    texts = texts_in(call for recording in recordings for call in recording.calls if varying)
    return partial(labelled, places=places_of(varying, [*texts, *more]))


def _without_varying(
    here: list[Capture], base: list[Capture]
) -> tuple[list[Capture], list[Capture]]:
    recordings = [c.recording for c in (*base, *here) if c.recording and c.recording.varying]
    if not recordings:
        return here, base
    label = _labeller(recordings, (capture.template for capture in (*base, *here)))

    def shown(capture: Capture) -> Capture:
        setups = tuple(changed(setup, (), label)[0] for setup in capture.setups)
        return replace(capture, setups=setups, template=label(capture.template))

    return [*map(shown, here)], [*map(shown, base)]


def _setups(captures: Sequence[Capture]) -> list[RequestSetup]:
    return list(dict.fromkeys(setup for capture in captures for setup in capture.setups))


def _nearest(candidates: Sequence[RequestSetup], setup: RequestSetup) -> RequestSetup:
    def likeness(other: RequestSetup) -> tuple[bool, int, int]:
        alike = sum(
            ours == theirs for ours, theirs in zip(*map(astuple, (setup, other)), strict=True)
        )
        words = set(setup.system.split()) & set(other.system.split())
        return setup.endpoint == other.endpoint, alike, len(words)

    return max(candidates, key=likeness) if candidates[1:] else candidates[0]


def shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    """The length of their common start."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(old), len(new)))


def _members(text: str) -> dict[str, str]:
    """Redaction or damage can leave text that is no longer JSON."""
    with contextlib.suppress(ValueError, RecursionError):
        members = msgspec.json.decode(text, type=dict)
        # An older baseline may hold credentials.
        members = without_credentials(members)
        return {name: msgspec.json.encode(value).decode() for name, value in members.items()}
    return {"(all)": text}


def _changed_lines(part: Any, before: str, after: str) -> Iterator[RequestChange]:
    if before == after:
        return
    old, new = before.split("\n") if before else [], after.split("\n") if after else []
    for kind, i1, i2, j1, j2 in difflib.SequenceMatcher(None, old, new).get_opcodes():
        for n in range(max(i2 - i1, j2 - j1) if kind != "equal" else 0):
            was, now = old[i1 + n] if i1 + n < i2 else None, new[j1 + n] if j1 + n < j2 else None
            yield _excerpted(part, "", was, now, str)


def _excerpted(
    part: Any, name: str, before: str | None, after: str | None, redact: Redact
) -> RequestChange:
    """Long texts are shown from just before the place where they part."""
    texts = [text and redact(text) for text in (before, after)]
    start = 0
    if all(texts) and max(len(text or "") for text in texts) > _EXCERPT_CHARS:
        start = max(0, shared_start(texts[0] or "", texts[1] or "") - _CONTEXT_CHARS)
    cut = [text and shorten("…" * bool(start) + text[start:], _EXCERPT_CHARS) for text in texts]
    return RequestChange(part, shorten(redact(name), _EXCERPT_CHARS), cut[0], cut[1])
