"""The views, each with its key as its first letter."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.tui.commands import VIEWS, Command
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span, width_of

_COUNTS_FROM_WIDTH = 105


class TabState(NamedTuple):
    """Which tab is open, and the numbers beside the titles."""

    active: str  # the action that opens it
    counts: dict[str, int]  # by key


class Tabs(Canvas[TabState]):
    """The row of tabs."""

    _ends: tuple[int, ...] = ()

    def draw(self, data: TabState, width: int, height: int) -> list[Line]:
        line: Line = []
        self._ends = ()
        for view in VIEWS:
            count = data.counts.get(view.key) if width >= _COUNTS_FROM_WIDTH else None
            rest = view.title[1:] + (f" {count}" if count else "") + ("" if view is VIEWS[-1] else " ")
            if view.action == data.active:
                line.append(Span(f" {view.title[0]}{rest}", "accent bold reverse"))
            else:
                line += [Span(" "), Span(view.title[0], "accent bold underline"), Span(rest, "muted")]
            self._ends += (width_of(line),)
        return [line]

    def command_at(self, x: int) -> Command | None:
        return next((view for view, end in zip(VIEWS, self._ends) if x < end), None)
