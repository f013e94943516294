"""All builds, worst first."""

from __future__ import annotations

from functools import partial

from ebwatch.tui.toolkit.lines import Line
from ebwatch.tui.views.listing import Listing, Row
from ebwatch.tui.widgets.build_list import BuildSelection, BuildTable, selection_caption
from ebwatch.tui.widgets.key_hints import Hint


class Overview(Listing[BuildSelection]):
    """The table of builds, at full size."""

    HEADING = "Builds"
    HINTS = (Hint("↑↓", "select"), Hint("enter", "open"), Hint("l", "log"), Hint("c", "copy report"))

    def caption(self, data: BuildSelection, width: int, height: int) -> Line:
        return selection_caption(data)

    def rows(self, data: BuildSelection, width: int) -> list[Row]:
        self._table = BuildTable(data.builds, width)
        self._selected_key = data.builds[data.selected].id
        return [Row(build.id, partial(self._table.row, build)) for build in data.builds]

    def titles(self, width: int) -> Line:
        return self._table.titles()
