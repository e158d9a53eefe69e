"""The plain words that every report uses for a run as a whole."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from hillgate.gate.habits import was_compared
from hillgate.reports.blame import place_for_all
from hillgate.reports.blocks import Bullets, Notice, Section
from hillgate.reports.model_calls import savings
from hillgate.reports.notices import asks
from hillgate.reports.wording import cases_at_fault, change, is_unexplained
from hillgate.results import Run, TrendPoint
from hillgate.system.text import figure, one_line, percent, plural

VERDICTS = {"pass": "Passed", "review": "Needs review", "fail": "Failed"}
_EXCUSES = {"accepted": "accepted", "known failure": "known to fail", None: "within the limit"}
_REGRESSIONS = "max-regressions"
# Two reasons that are longer together become a list.
_HEADING_CHARS = 60


def headline(run: Run) -> str:
    """The verdict with all its reasons, for a place that has only one line."""
    return f"{VERDICTS[run.verdict]}: {'; '.join(r.text for r in _reasons(run)) or _good_news(run)}"


def heading(run: Run) -> str:
    """Short. What it has no room for is in `reasons`, and in blame's section."""
    found = _reasons(run)
    if run.blame and any(found == [Notice(r.cause)] for r in run.rules if r.name == _REGRESSIONS):
        place = place_for_all(run, cases_at_fault(run))
        return headline(run) + f", caused by {one_line(place, 80)}" * bool(place)
    if _fit_a_heading(found):
        return headline(run)
    what = "things to check" if run.verdict == "review" else "rules are not met"
    return f"{VERDICTS[run.verdict]}: {len(found)} {what}"


def reasons(run: Run) -> Section:
    """The reasons for the verdict, unless the heading and the failures say all of it."""
    found = _reasons(run)
    named = {id for reason in found for id in reason.cases}
    is_said = _fit_a_heading(found) and named <= {case.id for case in cases_at_fault(run)}
    title = "What needs a look" if run.verdict == "review" else "Reasons"
    return Section(title, [] if is_said else [Bullets(found)])


def _fit_a_heading(found: list[Notice]) -> bool:
    return len(found) < 2 or (len(found) == 2 and sum(len(r.text) for r in found) <= _HEADING_CHARS)


def _reasons(run: Run) -> list[Notice]:
    if run.verdict == "review":
        return asks(run)
    unmet = {rule.name: rule.cause for rule in run.rules if rule.outcome == "not met"}
    if _REGRESSIONS in unmet:
        # A broad drop adds nothing to a count of regressions.
        unmet.pop("broad-drop", None)
        regressed = [case for case in run.cases if case.change == "regressed" and not case.excused]
        if regressed and all(map(is_unexplained, regressed)):
            count = plural(len(regressed), "case")
            unmet[_REGRESSIONS] = f"{count} got worse, and the run cannot tell why"
    return [Notice(cause) for cause in unmet.values()][: 1 if run.stopped else None]


def _good_news(run: Run) -> str:
    totals = run.totals
    cleared = run.control and run.control.used and not (run.control.flaws or totals.regressions)
    if run.comparison is None and cleared:
        news = "no regressions against the control"
    elif run.comparison is None and not totals.rated:
        news = f"habits learned for {plural(totals.watched, 'watched case')}"
    elif run.comparison is None:
        news = f"{totals.passed:,} of {plural(totals.total - totals.watched, 'case')}"
        news += f", {totals.failed:,} failed within the limits" if totals.failed else ""
    elif totals.regressions:
        excuses = {case.excused for case in run.cases if case.change == "regressed"}
        why = " or ".join(text for excuse, text in _EXCUSES.items() if excuse in excuses)
        news = f"{plural(totals.regressions, 'regression')}, {why}"
    else:
        compared = run.comparison.pass_rate.cases if run.comparison.pass_rate else 0
        compared += sum(map(was_compared, run.cases))
        news = f"no regressions in {plural(compared, 'case')}"
    errors = sum(case.status == "error" and not case.excused for case in run.cases)
    unmeasured = {"skipped": totals.skipped, "in error": errors}
    return ", ".join([news, *_counted(unmeasured)])


def totals_line(run: Run) -> str:
    totals = run.totals
    changes = Counter("got worse" if is_unexplained(c) else change(c) for c in run.cases)
    states = {"failed": totals.failed, "in error": totals.errors, "skipped": totals.skipped}
    states["watched"] = totals.watched
    passed = f"{totals.passed:,} of {totals.rated:,} passed"
    rate = [f"{passed} ({percent(totals.pass_rate)})"] * bool(totals.rated or not totals.watched)
    line = ", ".join([*rate, *_counted(states)])
    if known := sum(c.excused == "known failure" and c.status != "pass" for c in run.cases):
        line += f" ({plural(known, 'known failure')})"
    kinds = sorted((kind for kind in changes if kind and kind != "unchanged"), key=_telling_first)
    moves = _counted({kind: changes[kind] for kind in kinds})
    if run.comparison is None:
        return ". ".join([line, *[", ".join(moves)] * bool(moves)]) + "."
    moves += _counted({"removed": len(run.comparison.removed)})
    line += f". Against the base: {', '.join(moves) or 'none regressed'}."
    return f"{line} {savings(run)}".rstrip()


def without_baseline(run: Run) -> str:
    """Why there is none, and what stood in for it."""
    was_tried = any(case.control for case in run.cases)
    control = "Failing cases were tried on the base's code instead." * was_tried
    return f"{run.no_baseline or ''} {control}".strip()


def _telling_first(kind: str) -> tuple[bool, bool, str]:
    return kind != "regressed", kind == "flaky", kind


def _counted(counts: Mapping[str, int]) -> list[str]:
    return [f"{count:,} {what}" for what, count in counts.items() if count]


def fallen_metrics(run: Run) -> set[str]:
    """Those whose mean fails the gate."""
    return {drop.metric for drop in run.drops if drop.metric and drop.outcome == "dropped"}


def movements(run: Run) -> list[str]:
    """The metrics whose mean got worse beyond chance, unless the headline says so."""
    lines, named = [], fallen_metrics(run)
    for name, shift in run.comparison.scores.items() if run.comparison else ():
        higher_is_better = name not in run.metrics or run.metrics[name].higher_is_better
        low, high = shift.interval or (0, 0)
        if (high < 0 if higher_is_better else low > 0) and name not in named:
            verb = "fell" if higher_is_better else "rose"
            lines.append(
                f"The mean of {name} {verb} from {figure(shift.base)} to {figure(shift.here)}."
            )
    return lines[:3]


def trend(run: Run) -> list[TrendPoint]:
    """The base-branch runs that chose cases as this one did. Other tags have other rates."""
    return [point for point in run.trend if set(point.tags) == set(run.source.tags)]


def judge_models(judge: Mapping[str, object]) -> list[str]:
    identities = (identity for identity in judge.values() if isinstance(identity, dict))
    return sorted({str(identity["model"]) for identity in identities if identity.get("model")})


def age(then: str, now: str) -> str:
    try:
        seconds = (datetime.fromisoformat(now) - datetime.fromisoformat(then)).total_seconds()
    except (ValueError, TypeError):
        return "of unknown age"
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{plural(int(seconds // length), unit)} old"
    return "under a minute old"
