"""The plain words that every report uses for a run as a whole."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from hillgate.plumbing.text import percent, plural
from hillgate.reports.wording import is_flaky
from hillgate.results import Run
from hillgate.themes.failures import lost_tools

_VERDICTS = {"pass": "Passed", "review": "Needs review", "fail": "Failed"}

_MOST_CAUSES = 3


def headline(run: Run) -> str:
    unmet = {rule.name: rule.cause for rule in run.rules if rule.outcome == "not met"}
    # Beside named regressions, a broad drop is no news.
    if "max-regressions" in unmet:
        unmet.pop("broad-drop", None)
    causes = list(unmet.values())
    if run.verdict == "fail" and run.stopped:
        causes = causes[:1]
    if run.verdict == "review":
        causes = [rule.cause for rule in run.rules if rule.outcome == "review"]
        causes += [review.reason for review in run.reviews]
    if len(causes) > _MOST_CAUSES:
        causes[_MOST_CAUSES:] = [f"and {len(causes) - _MOST_CAUSES} more"]
    return f"{_VERDICTS[run.verdict]}: {'; '.join(causes) or _good_news(run)}"


def _good_news(run: Run) -> str:
    totals = run.totals
    if run.comparison is None:
        news = f"{totals.passed:,} of {plural(totals.total, 'case')}"
        news += f", {totals.failed:,} failed within the limits" if totals.failed else ""
    elif totals.regressions:
        news = f"{plural(totals.regressions, 'regression')}, within the limit"
    else:
        compared = run.comparison.pass_rate.cases if run.comparison.pass_rate else 0
        news = f"no regressions in {plural(compared, 'case')}"
    unmeasured = {"skipped": totals.skipped, "in error": totals.errors}
    return ", ".join([news, *_counted(unmeasured)])


def totals_line(run: Run) -> str:
    totals, flaky = run.totals, sum(map(is_flaky, run.cases))
    states = {"failed": totals.failed, "in error": totals.errors, "skipped": totals.skipped}
    passed = f"{totals.passed:,} of {totals.total - totals.skipped:,} passed"
    line = ", ".join([f"{passed} ({percent(totals.pass_rate)})", *_counted(states)])
    if run.comparison is None:
        return line + (f". {flaky:,} flaky." if flaky else ".")
    seen = Counter(case.change for case in run.cases)
    changes: dict[str, int] = {
        kind: seen[kind] for kind in ("regressed", "fixed", "new", "changed")
    }
    unmeasured = sum(c.change == "unchanged" for c in run.cases if c.status == "error")
    changes |= {"flaky": flaky, "removed": len(run.comparison.removed), "unmeasured": unmeasured}
    return f"{line}. Against the base: {', '.join(_counted(changes)) or 'no change'}."


def _counted(counts: Mapping[str, int]) -> list[str]:
    return [f"{count:,} {what}" for what, count in counts.items() if count]


def movements(run: Run) -> list[str]:
    """What moved across cases, which often names the cause: lost tools, and metrics' means."""
    lost = Counter(tool for case in run.cases for tool in lost_tools(case))
    lines = [
        f"{tool} is no longer called in {plural(n, 'case')}" for tool, n in lost.most_common(2)
    ]
    shifts = run.comparison.scores.items() if run.comparison else ()
    means = ((name, f"{shift.base:.2f}", f"{shift.here:.2f}") for name, shift in shifts)
    return (
        lines + [f"{name} mean {base} → {here}" for name, base, here in means if base != here][:3]
    )


def unconfirmed_note(run: Run) -> str:
    """Why some regressions or fixes stand without proof; empty if none does."""
    reasons = Counter(c.evidence.unconfirmed for c in run.cases if c.evidence)
    if count := reasons["no re-runs"]:
        return (
            f"Re-runs were off or impossible, so {plural(count, 'change')} stand"
            f"{'s' * (count == 1)} unconfirmed and could be noise."
        )
    if count := reasons["out of re-runs"]:
        return (
            f"The budget of {plural(run.sampling.rerun_budget, 're-run')} left "
            f"{plural(count, 'change')} unconfirmed. An unconfirmed regression still counts; "
            "max-reruns raises the budget."
        )
    return ""


def judge_models(run: Run) -> list[str]:
    identities = (identity for identity in run.judge.values() if isinstance(identity, dict))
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
