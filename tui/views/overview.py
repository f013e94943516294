"""All builds, worst first."""

from __future__ import annotations

from functools import partial

from ebwatch.tui.toolkit.lines import Line, Span, joined
from ebwatch.tui.views.listing import Listing, Row
from ebwatch.tui.widgets.build_list import BuildTable, Choice, census
from ebwatch.tui.widgets.key_hints import Hint


class Overview(Listing[Choice]):
    HEADING = "Builds"
    HINTS = (Hint("↑↓", "select"), Hint("enter", "open"), Hint("l", "log"), Hint("c", "copy report"))

    def caption(self, data: Choice, width: int, height: int) -> Line:
        return joined([[Span(f"{data.selected + 1} of {len(data.builds)}", "muted")], census(data.builds)])

    def rows(self, data: Choice, width: int) -> list[Row]:
        self._table = BuildTable(data.builds, width)
        self._held = data.builds[data.selected].id
        return [Row(build.id, partial(self._table.row, build)) for build in data.builds]

    def titles(self, width: int) -> Line:
        return self._table.titles()
