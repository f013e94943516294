"""Output, CPU and memory over time, one above the other."""

from __future__ import annotations

from ebwatch.base.units import duration
from ebwatch.tui.charts import TrendData, labelled_plots, series_count, series_of
from ebwatch.tui.toolkit.lines import Line, Span
from ebwatch.tui.toolkit.panel import Panel

_TALLEST_PLOT = 3


class TrendsPanel(Panel[TrendData]):
    """Plots of up to three rows each."""

    HEADING = "Activity"

    def caption(self, data: TrendData, width: int, height: int) -> Line:
        count = max((len(series.values) for series in series_of(data.trend)), default=0)
        return [Span(f"last {duration(count * data.trend.step)}", "muted")] if count else []

    def rows_wanted(self, data: TrendData, width: int) -> int:
        return _TALLEST_PLOT * series_count(data)

    def body(self, data: TrendData, width: int, height: int) -> list[Line]:
        rows = labelled_plots(data, width, max(1, height // max(1, series_count(data))))
        return rows[:height] or [[Span("Measuring…", "muted")]]
