"""Output, CPU and memory over time, side by side on one line."""

from __future__ import annotations

from ebwatch.tui.charts import TrendData, plot, series_count, series_of
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span

_SHORT_NAMES = {"output": "out", "memory": "mem"}


class TrendLine(Canvas[TrendData]):
    """Plots of one row, for a narrow terminal."""

    def rows_wanted(self, data: TrendData, width: int) -> int:
        return min(1, series_count(data))

    def draw(self, data: TrendData, width: int, height: int) -> list[Line]:
        found = series_of(data.trend)
        line: Line = []
        for series in found:
            name, peak = _SHORT_NAMES.get(series.name, series.name), series.peak.removesuffix("/s")
            [row] = plot(series, data, width // len(found) - 18, 1)
            line += [
                Span(f" {name} ", "muted"),
                *row,
                Span(f" {series.latest:>6}", "bold"),
                Span(f" ↑{peak:4}", "muted"),
            ]
        return [line]
