"""Keeps a baseline's long answers in a temporary file, since a run needs few of them at a time."""

import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import IO, Any

import msgspec
from msgspec.structs import replace

from hillgate.results import CaseResult, Run
from hillgate.results.model import Reply, Trial
from hillgate.system.errors import HillgateError

# Reading a shorter answer back would cost more than holding it.
SHORTEST_BYTES = 2048
_decode = msgspec.json.Decoder(tuple[Reply, ...]).decode


class AnswerFile:
    """It has no name, and ends with the last answer that is in it. Any thread may read it."""

    def holding(self, case: CaseResult, size: int) -> CaseResult:
        """The case with its long answers moved here. `size` is that of its JSON."""
        if size < SHORTEST_BYTES:
            return case
        groups = case.trials, case.control, case.paths
        trials, control, paths = ([*map(self._holding, group)] for group in groups)
        return replace(case, trials=trials, control=control, paths=paths)

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, start)

    def _holding(self, trial: Trial) -> Trial:
        replies = trial.trace.replies
        if not replies or len(data := msgspec.json.encode(replies)) < SHORTEST_BYTES:
            return trial
        try:
            moved = RepliesOnDisk(self, self._file.tell(), self._file.write(data), len(replies))
            self._file.flush()
        except OSError as error:
            raise HillgateError(
                f"Cannot keep the baseline's answers in a temporary file: {error.strerror}. Free "
                "some space, or set TMPDIR to a folder that has some."
            ) from None
        return replace(trial, trace=replace(trial.trace, replies=moved))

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
    return msgspec.convert(msgspec.to_builtins(run, enc_hook=read_back), Run)
