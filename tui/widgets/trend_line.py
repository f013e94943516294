"""Output, CPU and memory over time, side by side on one line."""

from __future__ import annotations

from ebwatch.tui.charts import TrendData, plot, series_count, series_of
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span


class TrendLine(Canvas[TrendData]):
    """Plots of one row, for a narrow terminal."""

    def rows_wanted(self, data: TrendData, width: int) -> int:
        return min(1, series_count(data))

    def draw(self, data: TrendData, width: int, height: int) -> list[Line]:
        found = series_of(data.trend)
        line: Line = []
        for series in found:
            room = (width - sum(len(one.name) + 9 for one in found)) // len(found)
            [row] = plot(series, data, room, 1)
            line += [Span(f" {series.name} ", "muted"), *row, Span(f" {series.latest:6}", "bold")]
        return [line]
