"""Stores a long answer or tool result once for a case, however many of its tries gave it."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from hillgate.results import CaseResult
from hillgate.results.model import Borrowed, Trial

# A shorter text stays in every try, where a program that reads the file looks for it.
SHORTEST_BYTES = 4096
# Each part of a reply that can be long, and what is left in its place.
_BLANKS: dict[str, Any] = {"output": "", "tool_calls": None, "state": None, "metadata": None}


def without_repeats(case: CaseResult) -> CaseResult:
    return _with_tries(case, _referring)


def with_repeats(case: CaseResult) -> CaseResult:
    """Raises LookupError if a reference leads nowhere."""
    return _with_tries(case, lambda tries: [_restored(trial, tries) for trial in tries])


def _with_tries(case: CaseResult, change: Callable[[list[Trial]], list[Trial]]) -> CaseResult:
    if len(case.trials) + len(case.control) < 2:
        return case
    tries, count = change(case.trials + case.control), len(case.trials)
    return replace(case, trials=tries[:count], control=tries[count:])


def _referring(tries: list[Trial]) -> list[Trial]:
    first_in: dict[tuple[int, str, bytes], int] = {}
    stored = []
    for number, trial in enumerate(tries):
        trace, replies, parts = trial.trace, list(trial.trace.replies), []
        for turn, reply in enumerate(trace.replies):
            for name, blank in _BLANKS.items():
                text = msgspec.json.encode(getattr(reply, name))
                if len(text) < SHORTEST_BYTES:
                    continue
                if (source := first_in.setdefault((turn, name, text), number)) != number:
                    replies[turn] = replace(replies[turn], **{name: blank})
                    parts.append((turn, name, source))
        if parts:
            # Marked as altered, so that a reader that knows no references does not grade it again.
            borrowed = Borrowed(tuple(parts), trace.altered)
            trace = replace(trace, replies=tuple(replies), altered=True, borrowed=borrowed)
        stored.append(replace(trial, trace=trace))
    return stored


def _restored(trial: Trial, tries: list[Trial]) -> Trial:
    if not (borrowed := trial.trace.borrowed):
        return trial
    replies = list(trial.trace.replies)
    for turn, name, source in borrowed.parts:
        if name not in _BLANKS:
            raise LookupError(name)
        value = getattr(tries[source].trace.replies[turn], name)
        replies[turn] = replace(replies[turn], **{name: value})
    trace = replace(trial.trace, replies=tuple(replies), altered=borrowed.altered, borrowed=None)
    return replace(trial, trace=trace)
