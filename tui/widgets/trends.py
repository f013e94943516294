"""Output, CPU and memory over time, one above the other."""

from __future__ import annotations

from ebwatch.tui.charts import History, labelled_plots, series_of
from ebwatch.tui.lines import Line, Span
from ebwatch.tui.widgets.panel import Panel
from ebwatch.units import duration

_TALLEST_PLOT = 3


class TrendsPanel(Panel[History]):
    HEADING = "Activity"

    def caption(self, subject: History, width: int, height: int) -> Line:
        count = max((len(series.values) for series in series_of(subject.trend)), default=0)
        return [Span(f"last {duration(count * subject.trend.step)}", "muted")]

    def rows_wanted(self, subject: History, width: int) -> int:
        return _TALLEST_PLOT * len(series_of(subject.trend))

    def body(self, subject: History, width: int, height: int) -> list[Line]:
        return labelled_plots(subject, width, max(1, height // max(1, len(series_of(subject.trend)))))[:height]
