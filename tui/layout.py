"""Share the screen among the panels. Pure: names and sizes in, regions out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from textual.geometry import Region

BOXED_FROM_HEIGHT = 36
_WIDE = 110
_LIMITS_WIDTH = 44
_ALL = 10_000

_TOP = ("builds", "header", "diagnosis", "error", "notices", "progress", "processes")

# Who gets rows first, and up to how many. A panel that is named again grows if rows are left.
_Claims = Sequence[tuple[str, int]]
# fmt: off
_STALLED: _Claims = (
    ("header", 2), ("diagnosis", 3), ("processes", 3), ("limits", 1), ("builds", 2), ("progress", 1),
    ("header", 3), ("alerts", 1), ("notices", 1), ("limits", 2), ("progress", 2), ("sources", 0), ("diagnosis", 5),
    ("processes", 4), ("header", 4), ("builds", 3), ("log", 3), ("diagnosis", 8), ("limits", 5), ("processes", 6),
    ("progress", 4), ("sources", 2), ("alerts", 2), ("limits", _ALL), ("diagnosis", _ALL), ("notices", 3),
    ("builds", 6), ("processes", 12), ("progress", 8), ("sources", 4), ("alerts", 4), ("log", 12), ("processes", _ALL),
)
_USUAL: _Claims = (
    ("header", 4), ("error", 3), ("builds", 3), ("progress", 2), ("log", 2), ("processes", 3), ("limits", 1),
    ("notices", 1), ("sources", 0), ("alerts", 1), ("limits", 2), ("progress", 4), ("log", 4), ("processes", 5),
    ("error", 8), ("notices", 3), ("limits", _ALL), ("sources", 2), ("builds", 6), ("progress", 8), ("log", 8),
    ("processes", 9), ("sources", 4), ("alerts", 4), ("notices", 6), ("log", 12), ("processes", 24),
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


def bands(width: int, has_limits: bool, has_sources: bool) -> list[Band]:
    """The rows of panels, from the top. On a wide terminal some stand side by side."""

    def stacked(*panels: str) -> list[Band]:
        return [(Column(panel, 0, width),) for panel in panels]

    def beside(left: str, right: str, split: int) -> list[Band]:
        return [(Column(left, 0, split), Column(right, split, width - split))]

    wide = width >= _WIDE
    middle = beside("log", "limits", width - _LIMITS_WIDTH) if wide and has_limits else stacked("limits", "log")
    bottom = beside("alerts", "sources", width // 2) if wide and has_sources else stacked("alerts", "sources")
    return stacked(*_TOP) + middle + bottom


def arrange(rows: Sequence[Band], needs: Mapping[str, Need], height: int, stalled: bool) -> dict[str, Region]:
    """The region of each panel that has something to show and gets room."""
    band_of = {column.panel: index for index, band in enumerate(rows) for column in band}
    heights = [0] * len(rows)
    for panel, most in _STALLED if stalled else _USUAL:
        index, need = band_of[panel], needs[panel]
        if not need.rows:
            continue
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
