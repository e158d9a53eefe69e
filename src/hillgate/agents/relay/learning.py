"""Learns from a case's tries which times, random ids and temporary paths vary by chance."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hillgate.agents.relay.recordings import reply_body
from hillgate.results import times
from hillgate.results.captures import Clock, Recording, RequestPart, Varying, VaryingKind
from hillgate.results.model import Trial
from hillgate.results.varying import form_among, has_form, texts_of, words_in


class _Value(NamedTuple):
    kind: VaryingKind
    part: RequestPart
    place: str
    nth: int
    text: str
    # Of the first request that held it in this place.
    clock: Clock | None


def with_varying(tries: Sequence[Trial], earlier: Sequence[Trial]) -> list[Trial]:
    """Marks what varies in each recording. `earlier` are the case's paths in the last base run."""
    found = iter(learn(_recordings(tries), _recordings(earlier)))

    def marked(trial: Trial) -> Trial:
        if not ((capture := trial.trace.capture) and capture.recording):
            return trial
        if not (varying := next(found)):
            return trial
        capture = replace(capture, recording=replace(capture.recording, varying=varying))
        return replace(trial, trace=replace(trial.trace, capture=capture))

    return list(map(marked, tries))


def worth_repeating(tries: Sequence[Trial], earlier: Sequence[Trial]) -> list[Trial]:
    """A case's only recorded try, if it has a new value that a second try could show to vary."""
    recorded, before = [trial for trial in tries if _recordings([trial])], _recordings(earlier)
    if len(recorded) != 1 or not before:
        return []
    [recording] = _recordings(recorded)
    known = {value.text for old in before for value in _values(old)}
    known |= {each.value for each in learn([recording], before)[0]}
    return recorded if any(value.text not in known for value in _values(recording)) else []


def learn(
    recordings: Sequence[Recording], earlier: Sequence[Recording]
) -> list[tuple[Varying, ...]]:
    """What varies in each of one case's recordings."""
    if not recordings:
        return []
    tries = [list(_values(recording)) for recording in recordings]
    before = [value for recording in earlier for value in _values(recording)]
    # An id that the last base run sent too is fixed, whatever stood in its place once.
    fixed = {value.text for value in before if value.kind != "time"}
    forms: dict[tuple[object, ...], list[Varying]] = defaultdict(list)
    carried = (each for recording in earlier for each in recording.varying)
    for each in (*_varying_ids(tries, before), *_varying_times(tries, before), *carried):
        forms[_where(each)].append(each)

    def marks(values: Sequence[_Value]) -> Iterator[Varying]:
        for value in values:
            fitting = (each for each in forms[_where(value)] if has_form(value.text, each))
            if value.text not in fixed and (known := next(fitting, None)):
                yield replace(known, value=value.text)

    return [tuple(marks(values)) for values in tries]


def _where(value: _Value | Varying) -> tuple[object, ...]:
    return value.kind, value.part, value.place, value.nth


def _varying(value: _Value, form: str) -> Varying:
    return Varying(value.kind, value.part, value.place, form, value.text, value.nth)


def _varying_ids(tries: Sequence[Sequence[_Value]], before: Sequence[_Value]) -> Iterator[Varying]:
    tries_with = Counter(text for values in tries for text in {value.text for value in values})
    groups: dict[tuple[object, ...], list[_Value]] = defaultdict(list)
    # A folder may last for a whole run. An id that is new since the last one may have been edited.
    for values in (*tries, [value for value in before if value.kind == "temporary path"]):
        for value in values:
            if value.kind != "time":
                groups[(*_where(value), len(value.text))].append(value)
    for group in groups.values():
        # An id that comes again was picked, not made. A worker does keep its folder for many tries.
        is_picked = any(v.kind == "random id" and tries_with[v.text] > 1 for v in group)
        if not is_picked and (form := form_among([value.text for value in group])):
            yield _varying(group[0], form)


def _varying_times(
    tries: Sequence[Sequence[_Value]], before: Sequence[_Value]
) -> Iterator[Varying]:
    """The last base run counts as a try too, since a date changes only from one day to the next."""
    groups: dict[tuple[object, ...], list[tuple[_Value, Clock]]] = defaultdict(list)
    for values in (*tries, before):
        for value in values:
            if value.kind == "time" and value.clock:
                groups[_where(value)].append((value, value.clock))
    for (first, clock), *others in groups.values():
        differing = ((value.text, then) for value, then in others if value.text != first.text)
        if any(times.is_same_distance(first.text, clock, *other) for other in differing):
            yield _varying(first, times.form_of(first.text))


def _values(recording: Recording) -> Iterator[_Value]:
    """Without the ids that a reply had first, which are the same in a replay."""
    counts: Counter[tuple[object, ...]] = Counter()
    seen, read, sent, replied = set(), set(), set(), b""
    for call in recording.calls:
        for part, text in texts_of(call.setup, call.messages):
            words = () if (part, text) in read else words_in(text)
            read.add((part, text))
            for word in words:
                where = word.kind, part, word.place
                if not word.kind or (where, word.text) in seen:
                    continue
                seen.add((where, word.text))
                if word.text in sent or word.text.encode() not in replied:
                    sent.add(word.text)
                    yield _Value(word.kind, part, word.place, counts[where], word.text, call.clock)
                    counts[where] += 1
        replied += reply_body(call) or b""


def _recordings(trials: Sequence[Trial]) -> list[Recording]:
    captures = (trial.trace.capture for trial in trials)
    return [capture.recording for capture in captures if capture and capture.recording]
