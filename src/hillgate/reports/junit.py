"""junit.xml: one test case for each eval case."""

from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

import junit_xml

from hillgate.gate.trials import breaks_critical
from hillgate.reports import tries, wording
from hillgate.reports.accepting import mark
from hillgate.reports.notices import asks
from hillgate.results import CaseResult, Run
from hillgate.results.model import Check, Status, Trial
from hillgate.system.text import printable, shorten

# Cases become XML this many at a time, so that a large run never holds the whole tree.
_BATCH = 2000
_MESSAGE_CHARS = 300
_BY_CASE = {
    "max-errors",
    "critical",
    "max-regressions",
    "failing-without-baseline",
    "nothing-passes",
}
_SUITE_END = "</testsuite>"


def junit_chunks(run: Run) -> Iterator[bytes]:
    totals, name = run.totals, printable(run.source.suite or "hillgate")
    shown = Counter(map(_status, run.cases))
    rules = _unmet_rules(run, name)
    failures = shown["fail"] + len(rules)
    counts = {"tests": totals.total + len(rules), "failures": failures, "errors": shown["error"]}
    seconds = [*map(_seconds, run.cases)]
    summary = {
        "name": name,
        **{k: str(v) for k, v in counts.items()},
        "time": f"{sum(seconds):.3f}",
    }
    root = ElementTree.Element("testsuites", summary)
    ElementTree.SubElement(root, "testsuite", summary, skipped=str(shown["skip"])).text = "\n"
    opening, _, closing = ElementTree.tostring(root, "unicode").rpartition(_SUITE_END)
    yield f'<?xml version="1.0" encoding="utf-8"?>\n{opening}'.encode()
    for start in range(0, len(run.cases), _BATCH):
        batch = slice(start, start + _BATCH)
        yield _elements([_test_case(case, name) for case in run.cases[batch]], seconds[batch])
    yield _elements(rules, [0] * len(rules))
    yield f"{_SUITE_END}{closing}\n".encode()


def _unmet_rules(run: Run, suite: str) -> list[junit_xml.TestCase]:
    """One more test for each cause of a red gate that no case's own failure shows."""
    causes = {
        r.name: r.cause for r in run.rules if r.outcome == "not met" and r.name not in _BY_CASE
    }
    if run.verdict == "review" and run.gate.fail_on == "review":
        causes = {"review": "; ".join(ask.text for ask in asks(run))}
    tests = [junit_xml.TestCase(printable(f"gate: {name}"), classname=suite) for name in causes]
    for test, cause in zip(tests, causes.values(), strict=True):
        test.add_failure_info(printable(cause), failure_type="gate")
    return tests


def _elements(tests: list[junit_xml.TestCase], times: Sequence[float]) -> bytes:
    built = junit_xml.TestSuite("", tests).build_xml_doc()
    for seconds, element in zip(times, built, strict=True):
        # The published schemas allow three decimals; the library would write six.
        element.set("time", f"{seconds:.3f}")
        element.tail = "\n"
    # Without a tag, only the children are written.
    cases_only = ElementTree.Element(None)  # type: ignore[type-var]
    cases_only.extend(built)
    return ElementTree.tostring(cases_only, "unicode").encode()


def _status(case: CaseResult) -> Status:
    # A score or a later try can fail the gate for a case whose first try passed.
    blocks = case.change == "regressed" or breaks_critical(case)
    status = "fail" if case.status == "pass" and blocks else case.status
    status = "skip" if status == "watched" else status
    return "skip" if case.excused == "known failure" and status != "pass" else status


def _test_case(case: CaseResult, suite: str) -> junit_xml.TestCase:
    test = junit_xml.TestCase(printable(case.id), classname=suite)
    status = _status(case)
    if case.status in ("skip", "watched"):
        test.add_skipped_info(wording.skip_reason(case) or "watched: it has no checks")
    elif status == "skip":
        test.add_skipped_info(printable(mark(case)), printable(wording.problem(case)))
    elif status != "pass":
        trial, kind = case.shown_trial, wording.classification(case)
        missed = wording.faults(trial)
        # The library turns a failure with no message into a pass, so there is always one.
        brief = (
            _explain(missed[0], trial, case, _MESSAGE_CHARS) if missed else wording.problem(case)
        )
        message = printable(brief).strip() or kind
        details = [_explain(check, trial, case, 4000) for check in missed] or [
            trial.trace.error or ""
        ]
        if files := wording.changed_files(trial):
            details.append(f"files: {files}")
        add = test.add_failure_info if status == "fail" else test.add_error_info
        add(message, printable("\n\n".join([*details, tries.counts(case)]).strip()), kind)
    elif wording.is_flaky(case):
        about = f"{wording.classification(case)}: {tries.counts(case)}"
        test.stdout = printable("\n".join([about, *wording.problems(case)]))
    return test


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
