"""Keeps a baseline's long answers in a temporary file, since a run needs few of them at a time."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import IO, Any

import msgspec
from msgspec.structs import replace

from hillgate.results import CaseResult, Run
from hillgate.results.model import Replies, Reply, Trial
from hillgate.system.errors import HillgateError

# Reading a shorter answer back would cost more than holding it.
SHORTEST_BYTES = 2048
_decode = msgspec.json.Decoder(tuple[Reply, ...]).decode


class NoRoomError(HillgateError):
    """The fault is this machine's, and not the baseline's."""


class AnswerFile:
    """It has no name, and ends with the last answer that is in it. Any thread may read it."""

    def holding(self, case: CaseResult, size: int) -> CaseResult:
        """The case with its long answers moved here. `size` is that of its JSON."""
        if size < SHORTEST_BYTES:
            return case
        return _with_replies(case, self._moved)

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, start)

    def _moved(self, replies: Replies) -> Replies:
        if not replies or len(data := msgspec.json.encode(replies)) < SHORTEST_BYTES:
            return replies
        try:
            moved = RepliesOnDisk(self, self._file.tell(), self._file.write(data), len(replies))
            self._file.flush()
        except OSError as error:
            raise NoRoomError(
                f"Cannot keep the baseline's answers in a temporary file: {error.strerror}. Free "
                "some space, or set TMPDIR to a folder that has some."
            ) from None
        return moved

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.raw.close)
        return file


class RepliesOnDisk(Sequence[Reply]):
    """Acts as the tuple that it was made from, and reads that back for each use."""

    __slots__ = ("_count", "_file", "_size", "_start")

    def __init__(self, file: AnswerFile, start: int, size: int, count: int) -> None:
        self._file, self._start, self._size, self._count = file, start, size, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __iter__(self) -> Iterator[Reply]:
        return iter(self._read())

    def __eq__(self, other: object) -> bool:
        return self._read() == other

    def __repr__(self) -> str:
        return repr(self._read())

    def _read(self) -> tuple[Reply, ...]:
        return _decode(self._file.read(self._start, self._size))


def read_back(value: object) -> tuple[Reply, ...]:
    """The `enc_hook` for whatever may hold a baseline's answers."""
    if not isinstance(value, RepliesOnDisk):
        raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")
    return tuple(value)


def in_memory(run: Run) -> Run:
    cases, carried = ([_with_replies(c, tuple) for c in each] for each in (run.cases, run.carried))
    return replace(run, cases=cases, carried=carried)


def _with_replies(case: CaseResult, change: Callable[[Replies], Replies]) -> CaseResult:
    def changed(trial: Trial) -> Trial:
        if (replies := change(trial.trace.replies)) is trial.trace.replies:
            return trial
        return replace(trial, trace=replace(trial.trace, replies=replies))

    trials, control, paths = ([*map(changed, t)] for t in (case.trials, case.control, case.paths))
    if (base := case.base) and base.replies:
        base = replace(base, replies=change(base.replies))
    return replace(case, trials=trials, control=control, paths=paths, base=base)
