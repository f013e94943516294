"""Bars, gauges and plots, as lines."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Callable, NamedTuple

from ebwatch.interface import Trend
from ebwatch.tui.labels import short_size
from ebwatch.tui.toolkit.lines import Line, Span, blank_rows

NEARLY_USED_UP = 0.9
_EIGHTHS = " ▁▂▃▄▅▆▇█"


def bar(share: float, width: int, style: str = "accent") -> Line:
    filled = max(0, min(width, int(share * width)))
    return [Span("■" * filled, style), Span("·" * (width - filled), "muted")]


def gauge(share: float, width: int) -> Line:
    """A bar for something that must not fill up."""
    if share >= NEARLY_USED_UP:
        style = "bad"
    elif share >= 0.7:
        style = "warning"
    else:
        style = "good"
    one_cell = 1.001 / max(1, width)  # any use at all shows
    return bar(max(share, one_cell) if share else 0, width, style)


class TrendData(NamedTuple):
    """A build's trend, and what else its plots need."""

    trend: Trend
    stalled_for: float = 0.0
    expected: int = 0  # series to keep room for, so that the screen does not jump when their first values come


class Series(NamedTuple):
    """The values of one plot."""

    name: str
    values: Sequence[float]
    label: Callable[[float], str]
    style: str
    least_scale: float  # so that the noise of an idle build is not enlarged until it looks like work
    stall_style: str = "bad"

    @property
    def latest(self) -> str:
        return self.label(self.values[-1])

    @property
    def peak(self) -> str:
        return self.label(max(self.values))


def series_of(trend: Trend) -> list[Series]:
    found = []
    if trend.output:
        found.append(Series("output", trend.output, lambda rate: f"{short_size(round(rate))}/s", "accent", 1))
    if trend.cpu:
        found.append(Series("CPU", trend.cpu, lambda cpu: f"{cpu:.0f}%", "good", 100))
    if trend.memory:
        found.append(Series("memory", trend.memory, short_size, "recovered", 1, "recovered"))
    return found


def series_count(trend_data: TrendData) -> int:
    return max(trend_data.expected, len(series_of(trend_data.trend)))


def plot(series: Series, trend_data: TrendData, width: int, height: int) -> list[Line]:
    """The whole series squeezed into `width` columns. Zero is drawn as `_`, and the time of a stall is red."""
    values = series.values
    count = len(values)
    if width <= 0:
        return blank_rows(height)
    edges = [count * column // width for column in range(width + 1)]
    columns = [max(values[start : max(end, start + 1)]) for start, end in zip(edges, edges[1:])]
    scale = max(series.least_scale, *columns)
    # Any output at all shows, however large the peak was; a trace of CPU does not.
    floor = series.least_scale / 100
    levels = [math.ceil(value / scale * (8 * height - 1)) if value > floor else 0 for value in columns]
    split = width - min(width, int(width * trend_data.stalled_for / (count * trend_data.trend.step)))
    rows = []
    for base in range(8 * (height - 1), -1, -8):
        text = "".join(_cell(level, base) for level in levels)
        rows.append([Span(text[:split], series.style), Span(text[split:], series.stall_style)])
    return rows


def _cell(level: int, base: int) -> str:
    """`base` is the level at the bottom of the cell. Both count eighths of a row."""
    if level == base == 0:
        return "_"
    return _EIGHTHS[max(0, min(8, level - base))]


def labelled_plots(trend_data: TrendData, width: int, rows_each: int) -> list[Line]:
    rows: list[Line] = []
    for series in series_of(trend_data.trend):
        for index, row in enumerate(plot(series, trend_data, width - 26, rows_each), 1):
            if index == rows_each:
                values = Span(f"{series.latest:>7}", "bold"), Span(f" peak {series.peak:>6}", "muted")
                rows.append([Span(f"{series.name:7}", "muted"), *row, *values])
            else:
                rows.append([Span(" " * 7), *row])
    return rows
