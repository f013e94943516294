"""Limits and resources as gauges, with the plots and the steps at full size."""

from __future__ import annotations

from ebwatch.base.units import duration, plural, size
from ebwatch.model import Build
from ebwatch.render import phrases
from ebwatch.tui.charts import TrendData, gauge, labelled_plots
from ebwatch.tui.toolkit.lines import Line, Span, fit, wrap
from ebwatch.tui.views.listing import Listing, Row, numbered, section
from ebwatch.tui.widgets.key_hints import Hint
from ebwatch.tui.widgets.limits import folded_limits, limit_table
from ebwatch.tui.widgets.step_chart import step_rows


class Resources(Listing[tuple[Build, TrendData]]):
    """Gauges, plots and steps, in sections."""

    HEADING = "Resources"
    EMPTY = "Limits and resources are read from the build's processes, and none can be seen."
    HINTS = (Hint("↑↓", "scroll"), Hint("t", "threshold"))

    def rows(self, data: tuple[Build, TrendData], width: int) -> list[Row]:
        build, trend_data = data
        machine = [
            row
            for name, text in build.machine.items()
            for row in wrap(text, width, "text", Span(f"{name:10}", "muted"))
        ]
        lines = [
            *section("Limits", limit_table(build, width) + folded_limits(build, width)),
            *section("Thresholds", _thresholds(build, width)),
            *section("Activity", labelled_plots(trend_data, width, 3) + _usage(build)),
            *section("Steps", step_rows(build, width)),
            *section("Machine", machine),
        ]
        return numbered(lines[:-1])


def _thresholds(build: Build, width: int) -> list[Line]:
    found = []
    if build.stall_after and build.silent_for is not None and not build.ended:
        words = f"{duration(build.silent_for)} of {duration(build.stall_after)}"
        found.append(("silence", build.silent_for / build.stall_after, words))
    if allowance := build.allowance:
        found.append(("failures", allowance.used / max(1, allowance.allowed), phrases.allowance(allowance)))
    if build.job and build.job.time_left and build.estimate:
        words = f"needs {duration(build.estimate.seconds_left)} of {duration(build.job.time_left)}"
        found.append(("job time", build.estimate.seconds_left / build.job.time_left, words))
    return [
        [*fit([Span(name, "accent")], 10), *gauge(share, max(0, width - 37)), Span(f"  {words}")]
        for name, share, words in found
    ]


def _usage(build: Build) -> list[Line]:
    processes = build.processes
    threads, memory = sum(one.threads for one in processes), sum(one.rss for one in processes)
    text = f"{plural(len(processes), 'process')} · {plural(threads, 'thread')} · {size(memory)} resident"
    return [[Span(text, "muted")]] if processes else []
