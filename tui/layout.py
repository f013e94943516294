"""Share the screen among the panels: from their names and sizes, work out their regions."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from textual.geometry import Region

from ebwatch.tui.toolkit.widget_host import WantedRows

BOXED_FROM_HEIGHT = 36
TABS_FROM_HEIGHT = 30
_WIDE = 110
_VERY_WIDE = 170
_SIDE_WIDTH = 50
_STEPS_WIDTH = 56
_ALL = 10_000

# Which panel gets rows first, and up to how many. A panel that is named again grows if rows are left.
_Priorities = Sequence[tuple[str, int]]
# fmt: off
_STALLED: _Priorities = (
    ("header", 2), ("diagnosis", 3), ("processes", 3), ("limits", 1), ("builds", 2), ("progress", 1), ("stack_line", 1),
    ("alerts", 1), ("notices", 1), ("limits", 2), ("progress", 2), ("trend_line", 1), ("trends", 3), ("diagnosis", 6),
    ("processes", 4), ("header", 3), ("log", 2), ("step_line", 1), ("steps", 3), ("sources", 0), ("builds", 3),
    ("stack", 3), ("diagnosis", 8), ("limits", 5), ("processes", 6), ("header", 4), ("progress", 4), ("stack", 6),
    ("sources", 2), ("alerts", 2), ("diagnosis", _ALL), ("limits", _ALL), ("notices", 3), ("builds", 6),
    ("processes", 12), ("trends", 6), ("steps", 9), ("progress", 8), ("sources", 4), ("alerts", 4), ("log", 12),
    ("processes", _ALL),
)
_USUAL: _Priorities = (
    ("header", 2), ("error", 10), ("builds", 3), ("stack_line", 1), ("progress", 3), ("log", 3), ("step_line", 1),
    ("trend_line", 1), ("stack", 5), ("trends", 3), ("steps", 3), ("header", 3), ("notices", 1), ("processes", 3),
    ("limits", 1), ("sources", 0), ("alerts", 1), ("progress", 4), ("log", 4), ("header", 4), ("limits", 2),
    ("processes", 5), ("error", 26), ("notices", 3), ("limits", _ALL), ("stack", 9), ("builds", 6), ("progress", 8),
    ("sources", 2), ("log", 8), ("steps", 9), ("processes", 9), ("sources", 4), ("alerts", 4), ("notices", 6),
    ("stack", 14), ("log", 12), ("trends", 6), ("processes", 24), ("stack", 24), ("log", 20), ("trends", 9),
)
# fmt: on


class Column(NamedTuple):
    """A panel's place within a row of panels."""

    panel: str
    x: int
    width: int


PanelRow = tuple[Column, ...]


@functools.lru_cache(maxsize=8)
def panel_rows(width: int, missing: frozenset[str]) -> tuple[PanelRow, ...]:
    """The rows of the panels that are not `missing`, from the top. On a wide terminal some stand side by side."""

    def stacked(*panels: str) -> list[PanelRow]:
        return [(Column(panel, 0, width),) for panel in panels if panel not in missing]

    def beside(**rooms: int) -> list[PanelRow]:
        """The first takes the width that the others leave."""
        present = [panel for panel in rooms if panel not in missing]
        if not present:
            return []
        columns = [Column(present[0], 0, width - sum(rooms[panel] for panel in present[1:]))]
        for panel in present[1:]:
            columns.append(Column(panel, columns[-1].x + columns[-1].width, rooms[panel]))
        return [tuple(columns)]

    top = stacked("builds", "header", "diagnosis", "error", "notices", "stack_line")
    if width < _WIDE:
        middle = stacked("step_line", "stack", "progress", "trend_line")
        return (*top, *middle, *stacked("processes", "limits", "log", "alerts", "sources"))
    if width >= _VERY_WIDE:
        middle = stacked("stack") + beside(progress=0, steps=_STEPS_WIDTH, trends=width // 3)
    elif "progress" in missing:
        middle = stacked("step_line") + beside(stack=0, trends=_SIDE_WIDTH)
    else:
        middle = stacked("step_line", "stack") + beside(progress=0, trends=_SIDE_WIDTH)
    return (*top, *middle, *stacked("processes"), *beside(log=0, limits=_SIDE_WIDTH), *stacked("alerts", "sources"))


def arrange(
    rows: Sequence[PanelRow], wanted: Mapping[str, WantedRows], height: int, stalled: bool
) -> dict[str, Region]:
    """The region of each panel that has something to show and gets room."""
    regions, y = {}, 0
    for panel_row, row_height in zip(rows, _row_heights(rows, wanted, height, stalled)):
        if not row_height:
            continue
        for panel, x, width in panel_row:
            # Only the limits may be shorter than their row, because the sources can stand under them.
            panel_height = min(row_height, wanted[panel].total) if panel == "limits" else row_height
            regions[panel] = Region(x, y, width, panel_height)
        y += row_height
    return regions


def _row_heights(rows: Sequence[PanelRow], wanted: Mapping[str, WantedRows], height: int, stalled: bool) -> list[int]:
    row_of = {column.panel: index for index, panel_row in enumerate(rows) for column in panel_row}
    heights = [0] * len(rows)
    for panel, most in _STALLED if stalled else _USUAL:
        if panel not in row_of or not wanted[panel].content:
            continue
        index, want = row_of[panel], wanted[panel]
        room = height - sum(heights) + heights[index]
        # Zero rows leave only the top rule with its caption. A box, or a panel beside another, needs one row.
        least = 0 if want.frame == 1 and len(rows[index]) == 1 else 1
        content_rows = max(least, min(most, want.content))
        if room >= want.frame + min(content_rows, 1):
            heights[index] = max(heights[index], min(room, want.frame + content_rows))

    # These panels share the rows that are still free.
    for panel in ("log", "stack", "processes", "diagnosis"):
        if panel in row_of and heights[row_of[panel]]:
            index = row_of[panel]
            heights[index] += max(0, min(height - sum(heights), wanted[panel].total - heights[index]))
    return heights
