"""junit.xml: one test case for each eval case."""

import re
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from hillgate.gate.trials import breaks_critical
from hillgate.reports import tries, wording
from hillgate.reports.accepting import mark
from hillgate.reports.notices import asks
from hillgate.results import CaseResult, Run
from hillgate.results.model import Check, Status, Trial
from hillgate.system.text import printable, shorten

_MESSAGE_CHARS = 300
_BY_CASE = {
    "max-errors",
    "critical",
    "max-regressions",
    "failing-without-baseline",
    "nothing-passes",
}
_NEEDS_NO_ESCAPE = re.compile(r"[\w .:/-]*", re.ASCII).fullmatch


class _Outcome(NamedTuple):
    """The element inside a test case. A clean pass has none."""

    tag: str
    attributes: dict[str, str]
    text: str = ""


def junit_chunks(run: Run) -> Iterator[bytes]:
    name, statuses = run.source.suite or "hillgate", [*map(_status, run.cases)]
    seconds, rules = [*map(_seconds, run.cases)], _unmet_rules(run)
    summary = _attributes(
        name=name,
        tests=str(run.totals.total + len(rules)),
        failures=str(statuses.count("fail") + len(rules)),
        errors=str(statuses.count("error")),
        time=f"{sum(seconds):.3f}",
    )
    suite = f'<testsuites{summary}><testsuite{summary} skipped="{statuses.count("skip")}">'
    yield f'<?xml version="1.0" encoding="utf-8"?>\n{suite}\n'.encode()
    in_suite = _attributes(classname=name)
    for case, status, time in zip(run.cases, statuses, seconds, strict=True):
        yield _test_case(case.id, in_suite, time, _outcome(case, status))
    for rule, cause in rules.items():
        failure = _Outcome("failure", {"type": "gate", "message": cause})
        yield _test_case(f"gate: {rule}", in_suite, 0, failure)
    yield b"</testsuite></testsuites>\n"


def _unmet_rules(run: Run) -> dict[str, str]:
    """Each cause of a red gate that no case's own failure shows gets a test of its own."""
    if run.verdict == "review" and run.gate.fail_on == "review":
        return {"review": "; ".join(ask.text for ask in asks(run))}
    return {r.name: r.cause for r in run.rules if r.outcome == "not met" and r.name not in _BY_CASE}


def _test_case(name: str, in_suite: str, seconds: float, outcome: _Outcome | None) -> bytes:
    # The published schemas allow three decimals.
    start = f'<testcase name={_quoted(name)}{in_suite} time="{seconds:.3f}"'
    if outcome is None:
        return f"{start} />\n".encode()
    tag, attributes, text = outcome
    rest = f">{escape(printable(text), quote=False)}</{tag}>" if text else " />"
    return f"{start}><{tag}{_attributes(**attributes)}{rest}</testcase>\n".encode()


def _attributes(**values: str) -> str:
    return "".join([f" {name}={_quoted(value)}" for name, value in values.items()])


def _quoted(value: str) -> str:
    if _NEEDS_NO_ESCAPE(value):
        return f'"{value}"'
    text = escape(printable(value), quote=False).replace('"', "&quot;")
    # A parser would make spaces of these.
    return '"{}"'.format(text.replace("\n", "&#10;").replace("\t", "&#09;"))


def _status(case: CaseResult) -> Status:
    # A score or a later try can fail the gate for a case whose first try passed.
    blocks = case.change == "regressed" or breaks_critical(case)
    status = "fail" if case.status == "pass" and blocks else case.status
    status = "skip" if status == "watched" else status
    return "skip" if case.excused == "known failure" and status != "pass" else status


def _outcome(case: CaseResult, status: Status) -> _Outcome | None:
    if status == "pass":
        if not wording.is_flaky(case):
            return None
        about = f"{wording.classification(case)}: {tries.counts(case)}"
        return _Outcome("system-out", {}, "\n".join([about, *wording.problems(case)]))
    if case.status in ("skip", "watched"):
        reason = wording.skip_reason(case) or "watched: it has no checks"
        return _Outcome("skipped", {"type": "skipped", "message": reason})
    if status == "skip":
        return _Outcome(
            "skipped", {"type": "skipped", "message": mark(case)}, wording.problem(case)
        )
    trial, kind = case.shown_trial, wording.classification(case)
    missed = wording.faults(trial)
    brief = _explain(missed[0], trial, case, _MESSAGE_CHARS) if missed else wording.problem(case)
    details = [_explain(check, trial, case, 4000) for check in missed] or [trial.trace.error or ""]
    if files := wording.changed_files(trial):
        details.append(f"files: {files}")
    return _Outcome(
        "failure" if status == "fail" else "error",
        {"type": kind, "message": printable(brief).strip() or kind},
        "\n\n".join([*details, tries.counts(case)]).strip(),
    )


def _explain(check: Check, trial: Trial, case: CaseResult, limit: int) -> str:
    replies = trial.trace.replies
    answer = replies[check.turn].output if check.turn < len(replies) else ""
    lines = [wording.fault_line(check, case)]
    if limit > _MESSAGE_CHARS:
        lines += check.reason.splitlines()[1:]
    if check.expected is not None:
        lines.append(f"expected: {check.expected}")
    lines.append(f"actual: {answer if check.actual is None else check.actual}")
    return "\n".join(shorten(line, limit) for line in lines)


def _seconds(case: CaseResult) -> float:
    replies = case.trials[0].trace.replies if case.trials else ()
    return sum([reply.latency_seconds or 0 for reply in replies])
