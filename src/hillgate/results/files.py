"""Reads and writes results files."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import astuple, replace

from hillgate.results import FORMAT, CaseResult, Run
from hillgate.results.on_disk import AnswerFile, read_back
from hillgate.results.repeats import with_repeats, without_repeats
from hillgate.results.run import UNFINISHED
from hillgate.results.texts import packed, unpacked
from hillgate.system import limits
from hillgate.system.errors import HillgateError

_encode = msgspec.json.Encoder(enc_hook=read_back).encode


class _Header(msgspec.Struct):
    format: int | None = None


class _Outline(Run):
    """Its cases are read one by one, so that their answers need never all be in memory."""

    cases: list[msgspec.Raw]  # type: ignore[assignment]
    carried: list[msgspec.Raw] = []  # type: ignore[assignment]


def run_chunks(run: Run) -> Iterator[bytes]:
    """A results file, case by case. Raises HillgateError for one too large to read back."""
    run = packed(run)
    # No JSON holds a bare NUL, so it marks the cases' place.
    head, tail = _encode(replace(run, cases=[msgspec.Raw(b"\0")])).split(b"\0")
    size = len(head) + len(tail)
    yield head
    for number, case in enumerate(run.cases):
        chunk = b"," * bool(number) + _encode(without_repeats(case))
        if (size := size + len(chunk)) > limits.RESULTS_BYTES:
            raise HillgateError(
                f"The results pass {limits.RESULTS_BYTES // limits.MIB:,} MiB, so no run could "
                "read them back. Lower repeats, or split the dataset into suites."
            )
        yield chunk
    yield tail


def parse_run(data: bytes, name: str, answers: AnswerFile | None = None) -> Run:
    """Long answers are moved to `answers`, if that is given."""

    # Editors add a byte-order mark to a committed baseline.
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        outline = msgspec.json.decode(data, type=_Outline)
        _require_format(outline.format, name)
        cases, carried = ([*_cases(outline, key, answers)] for key in ("cases", "carried"))
        run = unpacked(replace(Run(*astuple(outline)), cases=cases, carried=carried))
    except (ValueError, RecursionError) as error:
        raise _refusal(data, name, error) from None
    except LookupError:
        raise _damaged(name, "it lacks a text that it refers to") from None
    if fault := _inconsistency(run):
        raise _damaged(name, fault)
    return run


def _cases(outline: _Outline, key: str, answers: AnswerFile | None) -> Iterator[CaseResult]:
    for number, stored in enumerate(getattr(outline, key)):
        try:
            case = with_repeats(msgspec.json.decode(stored, type=CaseResult))
        except msgspec.ValidationError as error:
            fault, _, place = str(error).partition(" - at `$")
            raise ValueError(f"{fault} - at `$.{key}[{number}]{place or '`'}") from None
        yield answers.holding(case, len(stored)) if answers else case


def results_file(path: Path) -> Path:
    """A folder stands for the results in it."""
    return path / "results.json" if os.path.isdir(path) else path  # noqa: PTH112


def load_run(path: Path, answers: AnswerFile | None = None) -> Run:
    path = results_file(path)
    return parse_run(read_bounded(path), str(path), answers)


def require_finished(run: Run, name: str) -> Run:
    if run.stopped in UNFINISHED:
        kind = "an interrupted run" if run.stopped == "interrupted" else "a run that a cap stopped"
        raise HillgateError(
            f"{name} is from {kind}, so it cannot be a baseline. "
            "Finish that run with --resume, or use an earlier one."
        )
    return run


def require_baseline(run: Run, name: str) -> Run:
    require_finished(run, name)
    if run.source.shard and run.source.shard[1] > 1:
        raise HillgateError(
            f"{name} holds one shard, so it cannot be a baseline. Join the shards with "
            "'hillgate merge' and use its results."
        )
    return run


def read_bounded(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.RESULTS_BYTES:
            raise HillgateError(
                f"{path} is larger than the limit of {limits.RESULTS_BYTES // limits.MIB} MiB. "
                "Split the dataset into suites."
            )
        return path.read_bytes()
    except OSError as error:
        raise HillgateError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def stated_format(data: bytes) -> int | None:
    try:
        return msgspec.json.decode(data, type=_Header).format
    except (ValueError, RecursionError):
        return None


def _refusal(data: bytes, name: str, error: Exception) -> HillgateError:
    if stated := stated_format(data):
        _require_format(stated, name)
    return _damaged(name, str(error))


def _require_format(stated: int, name: str) -> None:
    if stated > FORMAT:
        raise HillgateError(
            f"{name} has results format {stated}, which is newer than this hillgate reads "
            f"({FORMAT}). Upgrade hillgate."
        )
    if stated < 1:
        raise _damaged(name, f"there is no format {stated}")


def _damaged(name: str, fault: str) -> HillgateError:
    return HillgateError(
        f"{name} is damaged, cut short or not a hillgate results file ({fault}). "
        "Use a results.json that hillgate wrote, or make a new one with 'hillgate run'."
    )


def _inconsistency(run: Run) -> str | None:
    if len(run.cases) != run.totals.total:
        return f"it holds {len(run.cases)} of its {run.totals.total} cases"
    if len({case.id for case in run.cases}) < len(run.cases):
        [(repeated, _)] = Counter(case.id for case in run.cases).most_common(1)
        return f"case {repeated!r} is in it twice"
    if not 1 <= run.sampling.min_passes <= run.sampling.repeats:
        return "its min_passes and repeats do not fit together"
    for case in run.cases:
        if not case.case.turns or (case.status != "skip" and not case.trials):
            return f"case {case.id!r} has no turns or no trials"
    return None
