"""What reports say of acceptances and known failures, and how to accept."""

import posixpath
import shlex
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote, urlencode

from hillgate.gate.acceptances import is_trusted
from hillgate.gate.proposing import can_accept, needs_all, open_concerns, propose
from hillgate.gate.trials import has_run_out
from hillgate.reports.blocks import Notice, Step
from hillgate.reports.links import USUAL_FOLDER, Links
from hillgate.results import CaseResult, Concern, ConcernKind, Run
from hillgate.results.acceptance_files import file_name, file_text
from hillgate.system.text import one_line, plural

# GitHub refuses an address of about 8,000 characters.
_LONGEST_LINK = 6000
_MOST_REASONS = 20
_UNTRUSTED = "Accepted findings ask for review until the base branch has run with trust-accepted."
_CRITICAL = "critical failure"
_NAMES: dict[ConcernKind, str] = {
    "failure": "failure",
    "suite-drop": "suite-wide drop",
    "checks-edited": "edit of checks",
    "critical-edited": "edit of a critical mark",
    "judge-changed": "change of judge or metrics",
    "not-comparable": "missing comparison",
    "nothing-compared": "missing comparison",
    "metric-removed": "removed metric",
    "case-removed": "removed case",
    "case-not-run": "case left out",
    "case-skipped": "skipped case",
    "review-check": "missed review check",
    "looser-gate": "looser gate",
    "no-agent": "use of precomputed answers",
    "known-failure": "known_failure mark",
    "difference": "difference",
}


def accepted(run: Run) -> Iterator[Notice]:
    for file in [file for file in run.acceptances if file.used][:_MOST_REASONS]:
        what = ", ".join(dict.fromkeys(map(_named, file.used)))
        ids = list(dict.fromkeys(concern.case for concern in file.used if concern.case))
        reason = one_line(file.content.reason, 300)
        yield Notice(f"Accepted as “{reason}” in {file.name} ({what})" + "." * (not ids), ids)


def _named(concern: Concern) -> str:
    has_plain_value = concern.kind in ("looser-gate", "metric-removed", "suite-drop")
    return f"{_NAMES[concern.kind]} {concern.value * has_plain_value}".strip()


def lapsed(run: Run) -> Iterator[Notice]:
    """A person who accepted a whole run will wonder why this one is red."""
    for file in run.acceptances if run.verdict == "fail" else ():
        if file.content.all and not file.used:
            yield Notice(f"{file.name} does not cover this run, which is worse than its own.")


def recovered(run: Run) -> Iterator[Notice]:
    if ids := [case.id for case in run.cases if case.case.known_failure and _passes(case)]:
        yield Notice("Passing again, so the known_failure mark can go if that lasts", ids)


def _passes(case: CaseResult) -> bool:
    statuses = {trial.status for trial in case.trials}
    return statuses == {"pass"} and case.change != "regressed"


def known_failures(run: Run) -> Iterator[Notice]:
    by_mark = defaultdict(list)
    for case in run.cases:
        if case.excused == "known failure":
            by_mark[mark(case)].append(case.id)
    texts = list(by_mark)
    for text in texts[:_MOST_REASONS]:
        yield Notice(f"Marked as a {text}, so not blocking", by_mark[text])
    if rest := [id for text in texts[_MOST_REASONS:] for id in by_mark[text]]:
        yield Notice("Other known failures", rest)


def mark(case: CaseResult) -> str:
    known = case.case.known_failure
    until = f" until {known.until}" if known and known.until else ""
    return f"known failure{until}, “{one_line(known.reason if known else '', 300)}”"


def spent(run: Run) -> Iterator[Notice]:
    if count := sum(file.spent for file in run.acceptances):
        files = plural(count, "spent acceptance")
        command, folder = "hillgate accept --prune", run.gate.accepted_folder
        yield Notice(f"Run {command} to delete the {files} in {folder}.", name=command)


def how_to_accept(run: Run, links: Links) -> Step:
    wide = needs_all(run)
    if not (can_accept(run) and (wide or open_concerns(run))):
        return Step("Accept", _why_not(run))
    words = ["hillgate", "accept", links.results or USUAL_FOLDER, *["--all"] * wide]
    words += ["--suite", run.source.suite] if run.source.suite else []
    folder = run.source.directory
    command = f"cd {shlex.quote(folder)} && " * bool(folder) + shlex.join(words)
    text = "If this is intended, commit the file that this command writes."
    if not wide and run.totals.regressions:
        text += " Add --all for a change of model."
    if beyond := _beyond_acceptance(run):
        text += f" It covers no {' or '.join(beyond)}."
    if run.gate.fail_on == "review" and not is_trusted(run):
        text += f" {_UNTRUSTED}"
    command += ' --reason "Why this is intended"'
    return Step("Accept", text, command, _link(run, links, wide=wide))


def _why_not(run: Run) -> str:
    if run.verdict == "review" and any(map(has_run_out, run.cases)):
        return (
            "A known_failure whose date has passed cannot be accepted. Fix the case, or give it a "
            "later date and accept that."
        )
    is_used = any(file.used for file in run.acceptances)
    if run.verdict == "review" and is_used and not is_trusted(run):
        return f"There is nothing more to accept. {_UNTRUSTED}"
    if run.stopped:
        return "A run that stopped early cannot be accepted."
    beyond = _beyond_acceptance(run)
    if not (run.comparison or beyond):
        return (
            "hillgate accept needs a baseline. Store one on the base branch, or mark a case that "
            "has to fail as a known_failure."
        )
    if _CRITICAL in beyond:
        return f"hillgate accept covers no {' or '.join(beyond)}, so this needs a fix."
    if beyond:
        return "hillgate accept covers no error. If a fix must wait, mark the case a known_failure."
    if run.verdict == "review":
        return "hillgate accept does not cover this. Fix its cause, or run again."
    return "hillgate accept covers no absolute limit. To go on, loosen the limit and accept that."


def _beyond_acceptance(run: Run) -> list[str]:
    unmet = {rule.name for rule in run.rules if rule.outcome == "not met"}
    kinds = {"max-errors": "error", "critical": _CRITICAL}
    return [kind for rule, kind in kinds.items() if rule in unmet]


def _link(run: Run, links: Links, *, wide: bool) -> tuple[str, str] | None:
    content = propose(run, "An intended change. The pull request says why.", wide=wide)
    folder = posixpath.join(run.source.directory, run.gate.accepted_folder)
    path = posixpath.normpath(posixpath.join(folder, file_name(content)))
    if not links.new_file or path.startswith(("/", "../")):
        return None
    query = urlencode({"filename": path, "value": file_text(content)}, quote_via=quote)
    url = f"{links.new_file}?{query}"
    return ("Or add the file on GitHub", url) if len(url) <= _LONGEST_LINK else None
