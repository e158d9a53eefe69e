"""A base run's extra tries fill the history. Of one that passed, its scores and traits suffice."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillgate.gate.traits import traits_of
from hillgate.results.model import Reply, Trace, Trial


def as_kept(trial: Trial, earlier: Sequence[Trial]) -> Trial:
    """What is kept of a redacted top-up, given the tries so far. The first pass stays whole."""
    trace = trial.trace
    if trial.status not in ("pass", "watched") or all(t.status != trial.status for t in earlier):
        return trial
    is_path = trace.capture and trace.capture.recording
    if is_path or any(check.status != "pass" for check in trial.checks):
        return trial
    is_same = said(trace.replies) == said(earlier[0].trace.replies)
    traits = trial.traits or (traits_of(trace.replies) if trace.replies else None)
    # Marked as altered, so that a reader that knows no omissions does not grade it again.
    trace = replace(trace, replies=(), altered=True, omitted="same" if is_same else "passed")
    return replace(trial, trace=trace, checks=(), traits=traits)


def traces_to_regrade(trials: Sequence[Trial]) -> list[Trace]:
    """A fair sample of a case's answers, though those of passing top-ups are gone.

    Beside failures, which are all kept, a kept pass stands in for each. Otherwise a case that
    sometimes fails would seem to fail mostly.
    """
    passes = [trial.trace for trial in trials if trial.status == "pass"]
    wavers = any(trial.status == "fail" for trial in trials)

    def known(trace: Trace) -> Trace:
        if trace.omitted == "same":
            return trials[0].trace
        return passes[0] if trace.omitted and wavers else trace

    traces = (known(trial.trace) for trial in trials)
    return [trace for trace in traces if not (trace.error or trace.altered)]


def said(replies: Sequence[Reply]) -> list[object]:
    return [
        (reply.output, reply.tool_calls, reply.route, reply.state, reply.readings)
        for reply in replies
    ]
