"""Runs that Google Agents CLI recorded: its traces, and its results_*.json."""

import mmap
import re
from pathlib import Path

from hillgate.evals.datasets.assemble import assemble
from hillgate.evals.datasets.drafts import DatasetFile, reading
from hillgate.evals.datasets.foreign import Node
from hillgate.evals.datasets.formats.agents_cli import read_eval_case
from hillgate.results.model import Case, Check, Recorded, Trace
from hillgate.system import limits
from hillgate.system.documents import read_text, spelling
from hillgate.system.documents.json_syntax import parse_json

_TELLING_KEY = re.compile(rb'"eval(_cases|Cases|_case_results|CaseResults)"\s*:')


def read_recorded(path: Path) -> list[Recorded] | None:
    """None if the file is neither traces nor results of Agents CLI."""
    if not _mentions_eval_cases(path):
        return None
    # That tool writes NaN for a missing value.
    document = parse_json(read_text(path, limits.RESULTS_BYTES), str(path), nan_is_null=True)
    if not isinstance(document.data, dict):
        return None
    top = Node(document.data)
    with reading(path):
        return _results(top, str(path)) if top.has("eval_case_results") else _traces(top, str(path))


def _mentions_eval_cases(path: Path) -> bool:
    """Spares parsing hillgate's own files, which can be large. Their readers report any fault."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return _TELLING_KEY.search(data) is not None
    except (OSError, ValueError):
        return False


def _traces(top: Node, name: str) -> list[Recorded] | None:
    entries = top.children("eval_cases")
    if not any(entry.has("responses", "agent_data") for entry in entries):
        return None
    recorded = [_unscored(case) for case in _cases(entries, name)]
    return recorded if any(entry.trace.replies for entry in recorded) else None


def _results(top: Node, name: str) -> list[Recorded]:
    datasets = top.children("evaluation_dataset")
    if len(datasets) != 1 or not datasets[0].items("eval_cases"):
        problem = "this must hold one set of eval_cases, for their ids. Grade one file of traces."
        raise top.error("evaluation_dataset", problem)
    recorded = [_unscored(case) for case in _cases(datasets[0].children("eval_cases"), name)]
    for result in top.children("eval_case_results"):
        index = result.get("eval_case_index")
        if type(index) is not int or not 0 <= index < len(recorded) or recorded[index].checks:
            problem = "this must name each case of evaluation_dataset once. Grade the traces again."
            raise result.error("eval_case_index", problem)
        for candidate in result.children("response_candidate_results")[-1:]:
            scores = candidate.child("metric_results")
            recorded[index].checks = tuple(_check(m, scores.child(m)) for m in scores.fields)
    _mark_missing_scores(recorded)
    return recorded


def _cases(entries: list[Node], name: str) -> list[Case]:
    drafts = [read_eval_case(entry.fields) for entry in entries]
    return assemble([DatasetFile(name, "Agents CLI", drafts)])


def _unscored(case: Case) -> Recorded:
    if reply := case.turns[-1].actual:
        return Recorded(case, Trace((reply,)))
    return Recorded(case, Trace(error="Agents CLI recorded no answer"))


def _check(metric: str, result: Node) -> Check:
    score, error = spelling.number(result.get("score")), result.text("error_message")
    if error or not isinstance(score, int | float) or abs(score) > 1e100:
        return _errored(metric, error)
    reason = result.text("explanation") or "scored by Agents CLI"
    return Check(type=metric, status="pass", reason=reason, metric=metric, score=float(score))


def _mark_missing_scores(recorded: list[Recorded]) -> None:
    """That tool applies each metric to every case, so a missing score is an error."""
    metrics = dict.fromkeys(check.type for entry in recorded for check in entry.checks or ())
    for entry in recorded:
        found = {check.type: check for check in entry.checks or ()}
        entry.checks = tuple(found.get(metric) or _errored(metric, None) for metric in metrics)


def _errored(metric: str, reason: str | None) -> Check:
    reason = reason or "Agents CLI recorded no score"
    return Check(type=metric, status="error", reason=reason, metric=metric)
