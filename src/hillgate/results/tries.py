"""Which of a case's tries are evidence, and what each one missed."""

from collections.abc import Iterable, Iterator, Sequence

from hillgate.results.cases import CaseResult, History
from hillgate.results.model import Check, Trial


def samples(trials: Iterable[Trial]) -> list[Trial]:
    """The tries that measured the agent with its model. No other enters a history."""
    return [t for t in trials if t.status in ("pass", "fail") and not (t.replayed or t.cached)]


def known_tries(case: CaseResult) -> list[Trial]:
    """What a stored case shows of its agent and model. An unchanged replay stands for its path."""
    is_same = case.replay is not None and case.replay.finding == "same"
    return (case.trials if is_same else samples(case.trials)) + case.paths


def is_live(case: CaseResult) -> bool:
    """It was measured with the model, and not on a recording."""
    return case.status in ("pass", "fail") and (not case.replay or case.replay.finding == "live")


def is_observed(case: CaseResult) -> bool:
    """It is live, or would be if it had checks."""
    is_replayed = case.replay and case.replay.finding != "live"
    return case.status in ("pass", "fail", "watched") and not is_replayed


def is_pinned(case: CaseResult) -> bool:
    """It kept failing on a recording on which the base did well, so all its tries follow that."""
    return case.replay is not None and case.replay.finding == "broke"


def crashed_on_replay(trial: Trial) -> bool:
    """The agent failed though it needed no model, so the error is a miss of its own."""
    trace, capture = trial.trace, trial.trace.capture
    is_whole = capture and capture.served and not capture.went_live
    return bool(is_whole and trace.error and trace.error_kind != "simulator")


def counted(case: CaseResult, trials: Iterable[Trial]) -> list[Trial]:
    """Those of the case's trials, on either side, that the gate weighs."""
    if is_pinned(case):
        return [t for t in trials if t.status in ("pass", "fail") or crashed_on_replay(t)]
    if case.status == "watched":
        return [t for t in trials if t.status == "watched" and not (t.replayed or t.cached)]
    return samples(trials)


def comparable_history(case: CaseResult) -> History | None:
    """The base's history, if both sides measured the same thing."""
    base = case.base
    if case.replay and is_pinned(case):
        history = case.replay.reference or (base.history if base else None)
        return history if history and history.outcomes else None
    if base is None or "input" in base.edits or not (base.history.outcomes and is_live(case)):
        return None
    # An incomparable history is only presumed, and serves only to hold a failure against.
    return None if base.incomparable and case.status == "pass" else base.history


def named_checks(trial: Trial) -> Iterator[tuple[str, Check]]:
    """By type or metric. A case's second `contains` is `contains#2`."""
    seen: dict[str, int] = {}
    for check in trial.checks:
        name = check.metric or check.type
        seen[name] = seen.get(name, 0) + 1
        yield name if seen[name] == 1 else f"{name}#{seen[name]}", check


def missed_checks(trial: Trial, *, blocking: bool = True) -> set[str]:
    """With `blocking` off, those of severity review."""
    return {
        name
        for name, check in named_checks(trial)
        if check.status == "fail" and (check.severity != "review") == blocking
    }


def check_names(trials: Iterable[Trial]) -> list[str]:
    """Of the checks that can fail a try."""
    checks = (pair for trial in trials for pair in named_checks(trial))
    return list(dict.fromkeys(name for name, check in checks if check.severity != "review"))


def check_outcomes(tries: Sequence[Trial], before: History) -> dict[str, str]:
    """Each check's history with these tries added. A lone check's is the case's own."""
    names = dict.fromkeys([*before.checks, *check_names(tries)])
    missed = [missed_checks(trial) for trial in tries] if len(names) > 1 else []
    return {
        name: before.of_check(name) + "".join(["F" if name in each else "P" for each in missed])
        for name in names
        if missed
    }
