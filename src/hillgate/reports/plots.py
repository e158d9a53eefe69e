"""Lays out the trend of past runs as line plots, in percentages of the drawing area."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hillgate.results import TrendPoint
from hillgate.system.text import figure, percent


class Dot(NamedTuple):
    x: float
    y: float
    value: str
    date: str
    commit: str


class Plot(NamedTuple):
    title: str
    top: str
    bottom: str
    dots: list[Dot]


def trend_plots(trend: Sequence[TrendPoint]) -> list[Plot]:
    """One plot for the pass rate and one for each metric, if it was measured at least twice."""
    plots = [_plot("Pass rate", trend, [point.pass_rate for point in trend], percent)]
    for name in sorted({name for point in trend for name in point.scores}):
        plots.append(_plot(name, trend, [p.scores.get(name) for p in trend], figure))
    return [plot for plot in plots if plot]


def _plot(
    title: str,
    trend: Sequence[TrendPoint],
    values: Sequence[float | None],
    show: Callable[[float], str],
) -> Plot | None:
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return None
    # The axis spans at least a tenth of the values' size, so that noise does not look like a cliff.
    least_span = (max(map(abs, known)) or 1) / 10
    ceiling = 1 if max(known) <= 1 else math.inf
    top = min(ceiling, max(known) + max(0, least_span - (max(known) - min(known))) / 2)
    bottom = min(*known, top - least_span)
    if min(known) >= 0:
        bottom = max(bottom, 0)
    dots = [
        Dot(
            round(100 * index / (len(trend) - 1), 2),
            round(100 * (top - value) / (top - bottom), 2),
            show(value),
            point.created_at[:10],
            (point.commit or "")[:7],
        )
        for index, (point, value) in enumerate(zip(trend, values, strict=True))
        if value is not None
    ]
    return Plot(title, show(top), show(bottom), dots)
