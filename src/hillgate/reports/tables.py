"""A run's figures as tables, for every report."""

from collections.abc import Callable, Container, Iterator

from hillgate.reports import bill
from hillgate.reports.blocks import Block, CaseIds, Mark, Table, Tone
from hillgate.results import Run, Shift, Totals
from hillgate.results.summary import score_pairs
from hillgate.system.text import figure, percent, plural

_FEWEST_FOR_AN_INTERVAL = 10
_TONES: dict[str, Tone] = {"met": "pass", "not met": "fail", "review": "review"}
_COSTS: dict[str, tuple[str, Callable[[float], str]]] = {
    "median_latency_seconds": ("Median latency", "{:.3f} s".format),
    "p95_latency_seconds": ("95th percentile latency", "{:.3f} s".format),
    "input_tokens": ("Input tokens", "{:,}".format),
    "output_tokens": ("Output tokens", "{:,}".format),
    "agent_calls": ("Agent calls, with re-runs", "{:,}".format),
}


def side_names(run: Run) -> tuple[str, str]:
    return "Base", "Pull request" if run.source.role == "pull_request" else "This run"


def rules(run: Run) -> Table:
    rows = [
        (Mark(rule.outcome, _TONES[rule.outcome]), rule.name, rule.limit, rule.measured)
        for rule in run.rules
        if rule.outcome != "off"
    ]
    return Table(["Outcome", "Rule", "Limit", "Measured"], rows)


def metrics(run: Run) -> Table:
    header, rows = ["Metric", "Mean", "Standard deviation", "Scored"], []
    for name, metric in run.metrics.items():
        row = [
            name if metric.higher_is_better else f"{name} (lower is better)",
            fixed(metric.mean),
            fixed(metric.stdev, 4),
            f"{metric.scored:,} of {metric.scored + metric.unscored:,}",
        ]
        if shift := run.comparison and run.comparison.scores.get(name):
            row += [fixed(shift.base), gap(shift, lambda value: fixed(value, sign="+"))]
        elif run.comparison:
            row += ["n/a", "not comparable"]
        rows.append(row)
    return Table([*header, "Base mean", "Change"] if run.comparison else header, rows)


def score_changes(run: Run, names: Container[str], most: int) -> Iterator[Block]:
    """Each case's change in these metrics, worst first."""
    changes = [
        ((here - base) * (1 if run.metrics[name].higher_is_better else -1), name, case, base, here)
        for name, pairs in score_pairs(run.cases).items()
        for case, base, here in pairs
        if name in run.metrics and name in names
    ]
    moved = sorted((change for change in changes if change[0]), key=lambda change: change[0])
    rows = [
        (CaseIds([case.id]), name, figure(base), figure(here), figure(here - base, "+"))
        for _, name, case, base, here in moved[:most]
    ]
    if rows:
        yield Table(["Case", "Metric", *side_names(run), "Change"], rows)
    if len(moved) > most:
        yield f"And {plural(len(moved) - most, 'more score change')}."
    if ties := len(changes) - len(moved):
        yield f"{plural(ties, 'score')} tied with the base."


def routes(run: Run) -> Table:
    rows = []
    for name, matrix in [("All", run.routing), *run.routing.routes.items()]:
        if any(counts := (matrix.tp, matrix.fp, matrix.tn, matrix.fn)):
            rates = matrix.precision, matrix.recall, matrix.fpr
            rows.append([name, *map(str, counts), *map(percent, rates)])
    header = ["Route", "TP", "FP", "TN", "FN", "Precision", "Recall", "False-positive rate"]
    return Table(header, rows)


def tags(run: Run) -> Table:
    """The worst first."""

    def rank(tagged: tuple[str, Totals]) -> tuple[int, float]:
        totals = tagged[1]
        return -totals.regressions, 2 if totals.pass_rate is None else totals.pass_rate

    columns = 4 if run.comparison or run.control else 3
    rows = []
    for tag, totals in sorted(run.tags.items(), key=rank):
        passed = f"{totals.passed:,} of {totals.rated:,}"
        rows.append([tag, passed, percent(totals.pass_rate), f"{totals.regressions:,}"][:columns])
    return Table(["Tag", "Passed", "Pass rate", "Regressions"][:columns], rows)


def costs(run: Run) -> Table:
    sides = [run.comparison.cost, run.cost] if run.comparison else [run.cost]
    rows = []
    for name, (label, form) in _COSTS.items():
        values = [getattr(side, name) for side in sides]
        if any(values):
            rows.append([label, *("n/a" if value is None else form(value) for value in values)])
    return Table(["", *side_names(run)[-len(sides) :]], [*rows, *bill.rows(sides)])


def fixed(value: float | None, places: int = 3, sign: str = "") -> str:
    """To so many places, unless that would show a small score as none."""
    if value is None or 1e-9 < abs(value) < 10**-places:
        return figure(value, sign)
    return f"{value:{sign}.{places}f}"


def gap(shift: Shift, form: Callable[[float], str], unit: str = "") -> str:
    text = form(shift.here - shift.base) + unit
    # The interval rests on the spread of the cases' changes, which a few or equal ones do not show.
    low, high = map(form, shift.interval or (0, 0))
    is_sound = shift.cases >= _FEWEST_FOR_AN_INTERVAL and low != high
    return f"{text} (95% interval {low} to {high})" if is_sound else text
