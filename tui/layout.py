"""Share the screen among the panels. Pure: names and sizes in, regions out."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from textual.geometry import Region

from ebwatch.tui.toolkit.widget_host import WantedRows

BOXED_FROM_HEIGHT = 36
TABS_FROM_HEIGHT = 30
_WIDE = 110
_VERY_WIDE = 170
_LIMITS_WIDTH = 50
_STEPS_WIDTH = 56
_ALL = 10_000

# Which panel gets rows first, and up to how many. A panel that is named again grows if rows are left.
_Priorities = Sequence[tuple[str, int]]
# fmt: off
_STALLED: _Priorities = (
    ("header", 2), ("diagnosis", 3), ("processes", 3), ("limits", 1), ("builds", 2), ("progress", 1),
    ("alerts", 1), ("notices", 1), ("limits", 2), ("progress", 2), ("trend_line", 1), ("trends", 3), ("diagnosis", 6),
    ("processes", 4), ("header", 3), ("log", 2), ("step_line", 1), ("steps", 3), ("sources", 0), ("builds", 3),
    ("diagnosis", 8), ("limits", 5), ("processes", 6), ("header", 4), ("progress", 4), ("sources", 2), ("alerts", 2),
    ("diagnosis", _ALL), ("limits", _ALL), ("notices", 3), ("builds", 6), ("processes", 12), ("trends", 6),
    ("steps", 9), ("progress", 8), ("sources", 4), ("alerts", 4), ("log", 12), ("processes", _ALL),
)
_USUAL: _Priorities = (
    ("header", 2), ("error", 4), ("builds", 3), ("progress", 3), ("log", 3), ("step_line", 1), ("trend_line", 1),
    ("trends", 3), ("steps", 3), ("header", 3), ("notices", 1), ("processes", 3), ("limits", 1), ("sources", 0),
    ("alerts", 1), ("progress", 4), ("log", 4), ("header", 4), ("limits", 2), ("processes", 5), ("error", 8),
    ("notices", 3), ("limits", _ALL), ("sources", 2), ("builds", 6), ("progress", 8), ("log", 8), ("steps", 9),
    ("processes", 9), ("sources", 4), ("alerts", 4), ("notices", 6), ("log", 12), ("trends", 6), ("processes", 24),
    ("log", 20), ("trends", 9),
)
# fmt: on


class Column(NamedTuple):
    """A panel's place within a row of panels."""

    panel: str
    x: int
    width: int


PanelRow = tuple[Column, ...]


def panel_rows(width: int, missing: Container[str]) -> list[PanelRow]:
    """The rows of panels, from the top. On a wide terminal some stand side by side, unless they are `missing`."""

    def stacked(*panels: str) -> list[PanelRow]:
        return [(Column(panel, 0, width),) for panel in panels]

    def beside(first: str, **others: int) -> list[PanelRow]:
        """The first takes the width that the others leave."""
        others = {panel: room for panel, room in others.items() if panel not in missing}
        columns = [Column(first, 0, width - sum(others.values()))]
        for panel, room in others.items():
            columns.append(Column(panel, columns[-1].x + columns[-1].width, room))
        return [tuple(columns)]

    top = stacked("builds", "header", "diagnosis", "error", "notices")
    if width < _WIDE:
        return top + stacked("step_line", "progress", "trend_line", "processes", "limits", "log", "alerts", "sources")
    if width < _VERY_WIDE:
        middle = stacked("step_line") + beside("progress", trends=_LIMITS_WIDTH)
    else:
        middle = beside("progress", steps=_STEPS_WIDTH, trends=width // 3)
    bottom = beside("log", limits=_LIMITS_WIDTH) + beside("alerts", sources=_LIMITS_WIDTH)
    return top + middle + stacked("processes") + bottom


def arrange(
    rows: Sequence[PanelRow], wanted: Mapping[str, WantedRows], height: int, stalled: bool
) -> dict[str, Region]:
    """The region of each panel that has something to show and gets room."""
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

    growing = next((panel for panel in ("log", "processes", "diagnosis") if heights[row_of[panel]]), None)
    if growing:
        heights[row_of[growing]] += height - sum(heights)
    return {
        column.panel: Region(column.x, sum(heights[:index]), column.width, heights[index])
        for index, panel_row in enumerate(rows)
        for column in panel_row
        if heights[index]
    }
