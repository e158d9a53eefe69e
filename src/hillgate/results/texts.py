"""Stores each distinct text of the captured calls once, and a number in its place."""

from collections.abc import Callable

from msgspec.structs import astuple, replace

from hillgate.results import CaseResult, Run
from hillgate.results.model import RequestSetup, StoredCall, Trial

Rename = Callable[[str], str]


def packed(run: Run) -> Run:
    numbers: dict[str, str] = {}
    run = _run(run, lambda text: text and numbers.setdefault(text, str(len(numbers))))
    return replace(run, texts=tuple(numbers))


def unpacked(run: Run) -> Run:
    """Raises KeyError if a text is missing."""
    texts = {str(number): text for number, text in enumerate(run.texts)}
    return replace(_run(run, lambda number: number and texts[number]), texts=())


def _run(run: Run, change: Rename) -> Run:
    every = run.cases + run.carried
    captured = {c.id for c in every for t in c.trials + c.control + c.paths if t.trace.capture}

    def mapped(case: CaseResult) -> CaseResult:
        if case.id not in captured:
            return case
        groups = case.trials, case.control, case.paths
        trials, control, paths = ([with_texts(t, change) for t in group] for group in groups)
        return replace(case, trials=trials, control=control, paths=paths)

    return replace(run, cases=[*map(mapped, run.cases)], carried=[*map(mapped, run.carried)])


def with_texts(trial: Trial, change: Rename) -> Trial:
    """The trial with each text of its capture changed."""
    if not (capture := trial.trace.capture):
        return trial
    recording = capture.recording
    capture = replace(
        capture,
        setups=tuple(_setup(setup, change) for setup in capture.setups),
        template=change(capture.template),
        recording=recording
        and replace(recording, calls=tuple(_call(call, change) for call in recording.calls)),
    )
    return replace(trial, trace=replace(trial.trace, capture=capture))


def _call(call: StoredCall, change: Rename) -> StoredCall:
    messages, texts = tuple(map(change, call.messages)), tuple(map(change, call.texts))
    setup, frame = _setup(call.setup, change), change(call.frame)
    return replace(call, setup=setup, messages=messages, frame=frame, texts=texts)


def _setup(setup: RequestSetup, change: Rename) -> RequestSetup:
    return RequestSetup(*map(change, astuple(setup)))
