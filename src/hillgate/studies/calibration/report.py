"""A calibration in words and tables."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hillgate.reports.blocks import Block, Cell, Mark, Section, Table, Tone, Verbatim
from hillgate.reports.terminal import table_lines
from hillgate.reports.writeup import Writeup
from hillgate.studies.calibration.figures import (
    Calibration,
    Disagreement,
    Interval,
    MetricAgreement,
)
from hillgate.system.text import figure, one_line, percent, percent_range, plural

_MOST_AT_A_TERMINAL = 5
_MOST_IN_A_REPORT = 200
_KEY = (
    "Kappa is 1 when the judge and the labels always agree, and 0 at chance. A false pass is an "
    "answer labelled fail that the judge passed, and a false fail is the reverse. Ranges are 95% "
    "intervals. The best threshold was chosen on these same labels, so it will do a little worse "
    "on others."
)


def describe(found: Calibration) -> Writeup:
    sections = [
        Section("Warnings", found.warnings),
        Section("Agreement with the labels", [_figures(found), _KEY]),
        *(
            Section(f"Where {name} disagrees", list(_disagreements(metric.disagreements)))
            for name, metric in found.metrics.items()
        ),
    ]
    subject = (
        f"{plural(found.labelled, 'labelled answer')} from {found.file} took "
        f"{plural(found.calls, 'model call')} over {plural(found.repeats, 'repeat')}."
    )
    return Writeup("calibrate", _tone(found), _headline(found), subject, sections)


def render_summary(found: Calibration, paths: Sequence[Path]) -> str:
    wrong = [(name, one) for name, m in found.metrics.items() for one in m.disagreements]
    listed = [
        f"✗ {one_line(one.id, 80)} ({_mistake(one)})\n    {one_line(one.reason, 200)}"
        for _, one in wrong[:_MOST_AT_A_TERMINAL]
    ]
    if more := len(wrong) - len(listed):
        listed.append(f"… and {plural(more, 'more disagreement')}")
    blocks = [
        listed,
        table_lines(_figures(found)),
        [f"Warning: {one_line(warning, 600)}" for warning in found.warnings],
        [one_line(_headline(found), 600), *(f"  {path}" for path in paths)],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _tone(found: Calibration) -> Tone:
    if found.shortfalls:
        return "fail"
    return "review" if found.warnings else "plain" if found.min_kappa is None else "pass"


def _headline(found: Calibration) -> str:
    if found.shortfalls:
        return f"Failed: min-kappa is {found.min_kappa:g}, but {'; '.join(found.shortfalls)}"
    kappas = "; ".join(f"{name} {_kappa(metric.kappa)}" for name, metric in found.metrics.items())
    if found.min_kappa is None:
        return f"Kappa against the labels: {kappas or 'n/a'}"
    return f"Passed: kappa reaches {found.min_kappa:g} ({kappas})"


def _figures(found: Calibration) -> Table:
    columns = [_column(metric, found.repeats) for metric in found.metrics.values()]
    titles = columns[0] if columns else {}
    rows = [[title, *(column[title] for column in columns)] for title in titles]
    return Table(["Metric", *found.metrics], rows)


def _column(metric: MetricAgreement, repeats: int) -> dict[str, Cell]:
    best = f"{figure(metric.best_threshold)}, for a kappa of {_kappa(metric.best_threshold_kappa)}"
    return {
        "Labels": f"{metric.pass_labels:,} pass, {metric.fail_labels:,} fail",
        "Kappa": _ranged(_kappa(metric.kappa), metric.kappa_interval, _kappa_range),
        "False passes": _ranged(percent(metric.false_pass_rate), metric.false_pass_interval),
        "False fails": _ranged(percent(metric.false_fail_rate), metric.false_fail_interval),
        "Agrees with itself": percent(metric.self_agreement) if repeats > 1 else "needs 2 repeats",
        "Threshold": "none" if metric.threshold is None else figure(metric.threshold),
        "Best threshold": "n/a" if metric.best_threshold is None else best,
    }


def _ranged(
    value: str, interval: Interval, show: Callable[[tuple[float, float]], str] = percent_range
) -> str:
    return value + (f" ({show(interval)})" if interval else "")


def _kappa_range(interval: tuple[float, float]) -> str:
    return " to ".join(map(_kappa, interval))


def _kappa(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2f}"


def _disagreements(disagreements: Sequence[Disagreement]) -> Iterator[Block]:
    if disagreements:
        rows = list(map(_row, disagreements[:_MOST_IN_A_REPORT]))
        yield Table(["Case", "Judge", "Prompt", "Answer", "The judge's reason"], rows)
    if (more := len(disagreements) - _MOST_IN_A_REPORT) > 0:
        yield f"The other {more:,} are in calibrate.json."


def _row(one: Disagreement) -> list[Cell]:
    mistake = Mark(_mistake(one), "fail" if one.verdict == "pass" else "review")
    texts = (one_line(text, 600) for text in (one.prompt, one.answer, one.reason))
    return [Verbatim(one.id), mistake, *texts]


def _mistake(one: Disagreement) -> str:
    return f"false {one.verdict}"
