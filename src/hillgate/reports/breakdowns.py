"""The pass rate by tag, and rises in what the agent uses."""

from collections.abc import Iterator

from hillgate.plumbing.text import one_line, percent, plural
from hillgate.regression.consumption import is_notable
from hillgate.reports.case_views import left_out
from hillgate.reports.inert import code, joined, table
from hillgate.results import Run, Totals

_MEASURES = {
    "input_tokens": ("Input tokens", "{:,.0f}"),
    "output_tokens": ("Output tokens", "{:,.0f}"),
    "usd": ("Cost", "${:,.4g}"),
    "tool_calls": ("Tool calls", "{:,.0f}"),
}
_MOST_TAGS_IN_A_LINE = 6


def rises(run: Run) -> Iterator[str]:
    for name, used in (run.comparison.consumption if run.comparison else {}).items():
        if name in _MEASURES and is_notable(used):
            label, form = _MEASURES[name]
            share = f" {used.here / used.base - 1:.0%}," if used.base else ""
            yield (
                f"{label} rose{share} from {form.format(used.base)} to {form.format(used.here)}, "
                f"over the {plural(used.cases, 'case')} that both sides ran."
            )


def tag_rows(run: Run) -> list[list[str]]:
    """A header, and then the worst tags first."""
    rows = [["Tag", "Passed", "Pass rate", "Regressions"]] + [
        [tag, _passes(totals), percent(totals.pass_rate), f"{totals.regressions:,}"]
        for tag, totals in _worst_first(run)
    ]
    return rows if run.comparison else [row[:3] for row in rows]


def tag_table(run: Run, most: int) -> str:
    header, *rows = tag_rows(run)
    shown = table(header, ([code(tag, 60), *figures] for tag, *figures in rows[:most]))
    return joined([shown, left_out(len(rows) - most, "tag")]) if rows else ""


def tag_line(run: Run) -> str:
    """For a run in which the tags differ."""
    if len({totals.pass_rate for totals in run.tags.values()}) < 2:
        return ""
    worst = _worst_first(run)[:_MOST_TAGS_IN_A_LINE]
    rates = [f"{one_line(tag, 40)} {_passes(totals)}" for tag, totals in worst]
    rest = len(run.tags) - len(worst)
    return f"Passed by tag: {', '.join(rates)}" + (f" and {rest:,} more" if rest else "")


def _worst_first(run: Run) -> list[tuple[str, Totals]]:
    def rank(tagged: tuple[str, Totals]) -> tuple[int, float]:
        totals = tagged[1]
        return -totals.regressions, 2 if totals.pass_rate is None else totals.pass_rate

    return sorted(run.tags.items(), key=rank)


def _passes(totals: Totals) -> str:
    return f"{totals.passed:,} of {totals.passed + totals.failed + totals.errors:,}"
