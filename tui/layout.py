"""Share the screen among the panels. Pure: names and sizes in, regions out."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from textual.geometry import Region

BOXED_FROM_HEIGHT = 36
TABS_FROM_HEIGHT = 30
_WIDE = 110
_VERY_WIDE = 170
_LIMITS_WIDTH = 50
_STEPS_WIDTH = 56
_ALL = 10_000

# Who gets rows first, and up to how many. A panel that is named again grows if rows are left.
_Claims = Sequence[tuple[str, int]]
# fmt: off
_STALLED: _Claims = (
    ("header", 2), ("diagnosis", 3), ("processes", 3), ("limits", 1), ("builds", 2), ("progress", 1),
    ("alerts", 1), ("notices", 1), ("limits", 2), ("progress", 2), ("trend_line", 1), ("trends", 3), ("diagnosis", 6),
    ("processes", 4), ("header", 3), ("log", 2), ("step_line", 1), ("steps", 3), ("sources", 0), ("builds", 3),
    ("diagnosis", 8), ("limits", 5), ("processes", 6), ("header", 4), ("progress", 4), ("sources", 2), ("alerts", 2),
    ("diagnosis", _ALL), ("limits", _ALL), ("notices", 3), ("builds", 6), ("processes", 12), ("trends", 6),
    ("steps", 9), ("progress", 8), ("sources", 4), ("alerts", 4), ("log", 12), ("processes", _ALL),
)
_USUAL: _Claims = (
    ("header", 2), ("error", 4), ("builds", 3), ("progress", 3), ("log", 3), ("step_line", 1), ("trend_line", 1),
    ("trends", 3), ("steps", 3), ("header", 3), ("notices", 1), ("processes", 3), ("limits", 1), ("sources", 0),
    ("alerts", 1), ("progress", 4), ("log", 4), ("header", 4), ("limits", 2), ("processes", 5), ("error", 8),
    ("notices", 3), ("limits", _ALL), ("sources", 2), ("builds", 6), ("progress", 8), ("log", 8), ("steps", 9),
    ("processes", 9), ("sources", 4), ("alerts", 4), ("notices", 6), ("log", 12), ("trends", 6), ("processes", 24),
    ("log", 20), ("trends", 9),
)
# fmt: on


class Need(NamedTuple):
    rows: int  # of content; a panel that needs none is left out
    frame: int


class Column(NamedTuple):
    panel: str
    x: int
    width: int


Band = tuple[Column, ...]


def bands(width: int, missing: Container[str]) -> list[Band]:
    """The rows of panels, from the top. On a wide terminal some stand side by side, unless they are `missing`."""

    def stacked(*panels: str) -> list[Band]:
        return [(Column(panel, 0, width),) for panel in panels]

    def beside(first: str, **others: int) -> list[Band]:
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


def arrange(rows: Sequence[Band], needs: Mapping[str, Need], height: int, stalled: bool) -> dict[str, Region]:
    """The region of each panel that has something to show and gets room."""
    band_of = {column.panel: index for index, band in enumerate(rows) for column in band}
    heights = [0] * len(rows)
    for panel, most in _STALLED if stalled else _USUAL:
        if panel not in band_of or not needs[panel].rows:
            continue
        index, need = band_of[panel], needs[panel]
        room = height - sum(heights) + heights[index]
        # A claim of no rows asks for a bare rule with a caption, which an empty box or a shared band cannot be.
        least = 0 if need.frame == 1 and len(rows[index]) == 1 else 1
        rows_claimed = max(least, min(most, need.rows))
        if room >= need.frame + min(rows_claimed, 1):
            heights[index] = max(heights[index], min(room, need.frame + rows_claimed))

    growing = next((panel for panel in ("log", "processes", "diagnosis") if heights[band_of[panel]]), None)
    if growing:
        heights[band_of[growing]] += height - sum(heights)
    return {
        column.panel: Region(column.x, sum(heights[:index]), column.width, heights[index])
        for index, band in enumerate(rows)
        for column in band
        if heights[index]
    }
