"""Output, CPU and memory over time, side by side on one line."""

from __future__ import annotations

from ebwatch.tui.charts import History, plot, series_count, series_of
from ebwatch.tui.lines import Line, Span
from ebwatch.tui.widgets.canvas import Canvas


class TrendLine(Canvas[History]):
    def rows_wanted(self, subject: History, width: int) -> int:
        return min(1, series_count(subject))

    def draw(self, subject: History, width: int, height: int) -> list[Line]:
        found = series_of(subject.trend)
        line: Line = []
        for series in found:
            room = (width - sum(len(one.name) + 9 for one in found)) // len(found)
            [row] = plot(series, subject, room, 1)
            line += [Span(f" {series.name} ", "muted"), *row, Span(f" {series.latest:6}", "bold")]
        return [line]
