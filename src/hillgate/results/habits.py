"""What a try did, what the base does on every try, and how a run departs from that."""

import hashlib
from typing import Any, Literal

from msgspec.structs import replace

from hillgate.results.record import Record

WITHHELD = "(withheld)"
CaseKind = Literal["tool", "argument", "fact", "form", "answer"]
ShiftKind = Literal["length", "steps", "tools", "refusals"]


class Traits(Record):
    """What one try did."""

    # Each is a kind, any names and a value, with tabs between, as in "argument\tfind\tid\t17".
    marks: tuple[str, ...]
    # Its length, steps and refusals, and a 1 under each tool's mark. Zeros are left out.
    measures: dict[str, int]
    # Names and values are hashed.
    sealed: bool = False


class Habits(Record):
    """The traits of a case's latest tries on the base."""

    tries: int
    # By mark, how many of the latest tries in a row had it. It is a habit if all did.
    streaks: dict[str, int] = {}
    # Each try's measures, oldest first. One that was always 0 is left out.
    measures: dict[str, list[int]] = {}
    sealed: bool = False


class Difference(Record):
    """A broken habit of one case, or a shift of the whole suite."""

    kind: CaseKind | ShiftKind
    before: str
    after: str
    # The same in every case that differs in this way. It holds none of an answer.
    cause: str
    # The tool, argument or part of the form that it is about.
    name: str = ""
    # An assertion that would hold the case to what the base did.
    check: dict[str, Any] | None = None
    # It stands because the tries that would decide it could not be made.
    unconfirmed: bool = False
    accepted: bool = False

    def withheld(self) -> "Difference":
        cause = hidden(self.cause)
        return replace(self, before=WITHHELD, after=WITHHELD, cause=cause, name="", check=None)


def hashed(text: str) -> str:
    return "#" + hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def hidden(cause: str) -> str:
    return cause if cause.startswith("#") else hashed(cause)


def sealed_traits(traits: Traits, key: str) -> Traits:
    """`key` is withheld too, so a short value cannot be found by trying them all."""
    if traits.sealed:
        return traits
    measures = {_sealed(name, key): value for name, value in traits.measures.items()}
    return Traits(tuple(_sealed(mark, key) for mark in traits.marks), measures, sealed=True)


def sealed_habits(habits: Habits, key: str) -> Habits:
    if habits.sealed:
        return habits
    streaks = {_sealed(mark, key): count for mark, count in habits.streaks.items()}
    measures = {_sealed(name, key): values for name, values in habits.measures.items()}
    return Habits(habits.tries, streaks, measures, sealed=True)


def _sealed(mark: str, key: str) -> str:
    """Names have no key, so that one tool has one name in all cases."""
    kind, *parts = mark.split("\t")
    if kind == "tool" or not parts:
        return "\t".join([kind, *map(hashed, parts)])
    *names, value = parts
    return "\t".join(
        [kind, *(names if kind == "form" else map(hashed, names)), hashed(key + value)]
    )
