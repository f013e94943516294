"""All builds, live ones first."""

from __future__ import annotations

from functools import partial

from ebwatch.render.packages import tally
from ebwatch.tui.labels import local_time
from ebwatch.tui.toolkit.lines import Line, Span, joined, wrap
from ebwatch.tui.views.listing import Listing, Row, footer_of
from ebwatch.tui.widgets.build_list import BuildSelection, BuildTable, selection_caption
from ebwatch.tui.widgets.key_hints import Hint


class Overview(Listing[BuildSelection]):
    """The table of builds, at full size."""

    EMPTY = "No build is left to list. Press / and Enter to clear the filter, or u to bring back the dismissed ones."
    HINTS = (
        Hint("enter", "open"),
        Hint("/", "filter"),
        Hint("o", "sort"),
        Hint("D", "dismiss"),
        Hint("E", "dismiss all ended"),
        Hint("l", "log"),
        Hint("c", "copy report"),
    )

    def heading(self, data: BuildSelection) -> Line:
        words = data.options.words
        matching = [Span(f"filter: {words}", "warning")] if words else []
        hidden = [Span(f"{data.hidden} hidden", "muted")] if data.hidden else []
        return joined([[Span("Builds", "accent bold")], matching, hidden])

    def caption(self, data: BuildSelection, width: int, height: int) -> Line:
        return selection_caption(data) if data.entries else []

    def rows(self, data: BuildSelection, width: int) -> list[Row]:
        self._selection = data
        if not data.entries:
            return []
        self._table = BuildTable(data.entries, width)
        self._selected_key = data.entries[data.selected].key
        return [Row(entry.key, partial(self._table.row, entry)) for entry in data.entries]

    def titles(self, width: int) -> Line:
        return self._table.titles(self._selection.options)

    def footer(self, width: int) -> list[Line]:
        """What the columns may have had no room for."""
        entry = self._selection.entries[self._cursor]
        build = entry.build
        ended = entry.ended_at and f"ended {local_time(entry.ended_at, '%b %d %H:%M')}"
        facts = (build.host, f"job {build.job.id}" if build.job else None, ended)
        lines = [joined([[Span(build.title, "bold")], *([Span(fact, "muted")] for fact in facts if fact)])]
        if build.builds_several:
            lines.append([Span(tally(build))])
        if problem := build.diagnosis.summary if build.diagnosis else build.error:
            lines += wrap(problem, width)
        return footer_of(lines, width, 3)
