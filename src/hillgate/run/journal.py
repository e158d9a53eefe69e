"""The traces file: JSON Lines, written as answers arrive, read by `grade` and `--resume`."""

import contextlib
import io
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from hillgate.gate.trials import critical_misses, is_cut_short
from hillgate.results import CaseResult, Source
from hillgate.results.files import read_bounded
from hillgate.results.model import Record, Trial
from hillgate.results.texts import with_texts
from hillgate.system.errors import HillgateError
from hillgate.system.files import unwritable, write_atomically

FORMAT = 3
_FIRST_WITH_NUMBERED_TEXTS = 3


class Header(Record):
    """The first line. It lists every case, so that one without a trace is missed."""

    hillgate_traces: int
    # A hash of everything that must be unchanged for a run to continue.
    key: str
    source: Source
    repeats: int
    cases: list[CaseResult]
    # The ids of the dataset's other cases, so that nobody takes them for removed.
    in_other_shards: list[str] = []
    unselected: list[str] = []


class Entry(Record):
    """A try of one case. An entry with neither field marks the end of a finished run."""

    id: str | None = None
    trial: Trial | None = None
    # A capture holds numbers in the place of its texts. These are the ones that no line had yet.
    texts: dict[str, str] = {}


class Traces(Struct, frozen=True):
    header: Header
    trials: dict[str, list[Trial]]
    finished: bool


class _Version(msgspec.Struct):
    hillgate_traces: int


def read_traces(path: Path) -> Traces | None:
    """None if the file is not a hillgate traces file."""
    lines = io.BytesIO(read_bounded(path))
    first = lines.readline().removeprefix(b"\xef\xbb\xbf")
    try:
        version = msgspec.json.decode(first, type=_Version).hillgate_traces
    except (ValueError, RecursionError):
        if b'"hillgate_traces"' not in first[:40]:
            return None
        version = FORMAT
    if version > FORMAT:
        raise HillgateError(f"{path} has the newer traces format {version}. Upgrade hillgate.")
    trials, finished = defaultdict(list), False
    texts = {"": ""}
    restored = texts.__getitem__ if version >= _FIRST_WITH_NUMBERED_TEXTS else str
    try:
        header = msgspec.json.decode(first, type=Header)
        for entry in _entries(lines):
            finished = entry.id is None
            texts |= entry.texts
            if entry.id is not None and entry.trial:
                trials[entry.id].append(with_texts(entry.trial, restored))
    except KeyError:
        raise _damaged(path, "it lacks a line that a later one refers to") from None
    except (ValueError, RecursionError) as error:
        raise _damaged(path, str(error)) from None
    return Traces(header, dict(trials), finished)


def _damaged(path: Path, fault: str) -> HillgateError:
    return HillgateError(f"{path} is damaged ({fault}). Record the traces again.")


def _entries(lines: Iterable[bytes]) -> Iterator[Entry]:
    for line in filter(bytes.strip, lines):
        # A kill can leave half a line at the end. Its case counts as not yet run.
        with contextlib.nullcontext() if line.endswith(b"\n") else contextlib.suppress(ValueError):
            yield msgspec.json.decode(line, type=Entry)


class Journal:
    def __init__(self, path: Path, header: Header, *, resume: bool) -> None:
        self.path = path
        kept = _resumable(path, header) if resume and path.exists() else {}
        self._kept = {id: deque(trials) for id, trials in kept.items()}
        self._numbers = {"": ""}
        entries = [self._entry(id, trial) for id, trials in kept.items() for trial in trials]
        write_atomically(path, (msgspec.json.encode(line) + b"\n" for line in [header, *entries]))

    def take_kept(self, id: str) -> Trial | None:
        """The case's next try from before the interruption, if any is left."""
        kept = self._kept.get(id)
        return kept.popleft() if kept else None

    def append(self, id: str, trial: Trial) -> None:
        """The trial must be redacted."""
        self._write(self._entry(id, trial))

    def finish(self) -> None:
        self._write(Entry())

    def _entry(self, id: str, trial: Trial) -> Entry:
        new = {}

        def number(text: str) -> str:
            if text not in self._numbers:
                self._numbers[text] = str(len(self._numbers))
                new[self._numbers[text]] = text
            return self._numbers[text]

        return Entry(id, with_texts(trial, number), new)

    def _write(self, entry: Entry) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(msgspec.json.encode(entry) + b"\n")
        except OSError as error:
            raise unwritable(self.path, error) from None


def _resumable(path: Path, header: Header) -> dict[str, list[Trial]]:
    earlier = read_traces(path)
    if earlier is None or earlier.header.key != header.key:
        raise HillgateError(
            f"Cannot resume from {path}: the dataset, the command or the graders have changed "
            "since it was written. Run without --resume to start again."
        )
    # A finished run's answers would be a cache, and a stale answer hides a broken agent.
    if earlier.finished:
        return {}
    return {
        case.id: [trial for trial in earlier.trials.get(case.id, ()) if _is_kept(case, trial)]
        for case in header.cases
    }


def _is_kept(case: CaseResult, trial: Trial) -> bool:
    """A replay is made again, since the baseline may be another by now."""
    is_whole = trial.status != "error" and not is_cut_short(trial)
    # A critical failure stays seen, also if another check could not be judged.
    is_telling = is_whole or bool(critical_misses(case.case, trial))
    return is_telling and not (trial.trace.capture and trial.trace.capture.served)
