"""Presents Google Agents CLI's results or traces as a Run, for `compare` and `baseline`."""

import os
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from msgspec.structs import replace

from hillgate import __version__
from hillgate.evals.datasets.recorded import read_recorded
from hillgate.evals.grading.findings import scored
from hillgate.evals.grading.judge import PASSING_SCORE
from hillgate.evals.grading.metric_config import RESPONSE_QUALITY, MetricConfig, read_limits
from hillgate.gate import trials
from hillgate.gate.conclusion import conclude
from hillgate.gate.draft import Draft
from hillgate.results import SCORED_BY, CaseResult, Run, Source
from hillgate.results.files import (
    parse_run,
    read_bounded,
    require_baseline,
    results_file,
    stated_format,
)
from hillgate.results.model import Check, MetricDefinition, Recorded
from hillgate.results.on_disk import AnswerFile
from hillgate.results.storable import Recorder, digest
from hillgate.run.options import Settings
from hillgate.run.settings import redactor_for
from hillgate.system import limits

JUDGE = "Google Agents CLI"


def load_or_import(
    path: Path, settings: Settings | None = None, answers: AnswerFile | None = None
) -> Run:
    """Our results, or Google Agents CLI's, whose metrics `settings` may describe."""
    path = results_file(path)
    data = read_bounded(path)
    is_foreign = b'"eval_case' in data and stated_format(data) is None
    if is_foreign and (run := _import_run(path, settings or Settings())):
        return run
    return parse_run(data, str(path), answers)


def load_baseline(path: Path) -> Run:
    return require_baseline(load_or_import(path, answers=AnswerFile()), str(path))


def _import_run(path: Path, settings: Settings) -> Run | None:
    """`settings` supply metrics' thresholds and directions, and a flag picks among them."""
    recorded = read_recorded(path)
    if recorded is None:
        return None
    recorder = Recorder(redactor_for(os.environ, settings), limits.STORED_TEXT_CHARS)
    written = datetime.fromtimestamp(path.stat().st_mtime, timezone.utc)
    source = Source(
        tool_version=__version__,
        created_at=written.isoformat(timespec="seconds"),
        dataset=recorder.text(str(path)),
        dataset_hash=digest([entry.case.id for entry in recorded]),
        case_count=len(recorded),
        agent=None,
    )
    metrics = _metrics(recorded, settings)
    definitions = {
        name: MetricDefinition(f"Scored by {JUDGE}.", metric.higher_is_better)
        for name, metric in metrics.items()
    }
    blanks, _ = recorder.blank_results([entry.case for entry in recorded])

    def filled(blank: CaseResult, entry: Recorded) -> CaseResult:
        checks = tuple(_held(c, metrics[c.type]) for c in entry.checks or () if c.type in metrics)
        trial = recorder.trial(trials.graded(entry.trace, checks))
        tried = replace(
            blank, fingerprint=replace(blank.fingerprint, graders=JUDGE), trials=[trial]
        )
        return trials.settled(tried, metrics)

    cases = list(map(filled, blanks, recorded))
    return conclude(Draft(source, cases, judge={SCORED_BY: JUDGE}, definitions=definitions))


def _metrics(recorded: Sequence[Recorded], settings: Settings) -> dict[str, MetricConfig]:
    checks = [check for entry in recorded for check in entry.checks or ()]
    configured, picked = read_limits(settings), settings.given.get("metrics")
    metrics = {
        check.type: configured.get(check.type) or MetricConfig(check.type)
        for check in checks
        if not picked or check.type in picked
    }
    quality = metrics.get(RESPONSE_QUALITY)
    # Some projects score it from 0 to 1, where the usual threshold would fail every case.
    is_out_of_five = any((c.score or 0) > 1 for c in checks if c.type == RESPONSE_QUALITY)
    if quality and quality.threshold is None and is_out_of_five:
        quality.threshold = PASSING_SCORE
    return metrics


def _held(check: Check, metric: MetricConfig) -> Check:
    if check.score is None:
        return check
    found = scored(
        metric.name,
        check.score,
        metric.threshold,
        check.reason,
        higher_is_better=metric.higher_is_better,
    )
    status = "pass" if found.passed else "fail"
    return replace(
        check, status=status, reason=found.reason, threshold=found.threshold, detail=found.detail
    )
