"""The views, each with its key underlined."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.tui.commands import VIEWS, Command
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span, width_of

_COUNTS_FROM_WIDTH = 115


class TabState(NamedTuple):
    """Which tab is open, and the numbers beside the titles."""

    active: str  # the action that opens it
    counts: dict[str, int]  # by key
    hidden: tuple[str, ...] = ()  # actions, like `active`


class Tabs(Canvas[TabState]):
    """The row of tabs."""

    _ends: tuple[tuple[int, Command], ...] = ()

    def draw(self, data: TabState, width: int, height: int) -> list[Line]:
        views = [view for view in VIEWS if view.action not in data.hidden]
        # With all of them, 80 columns have room for only one space between two.
        is_tight = sum(len(_title(view)) + 2 for view in views) - 1 > width
        line: Line = []
        self._ends = ()
        for view in views:
            count = data.counts.get(view.key) if width >= _COUNTS_FROM_WIDTH else None
            title, margin = _title(view), "" if is_tight else " "
            at = title.lower().index(view.key)
            before, after = margin + title[:at], title[at + 1 :] + (f" {count}" if count else "")
            after += "" if view is views[-1] else " "
            if view.action == data.active:
                line.append(Span(before + title[at] + after, "accent bold reverse"))
            else:
                line += [Span(before, "muted"), Span(title[at], "accent bold underline"), Span(after, "muted")]
            self._ends += ((width_of(line), view),)
        return [line]

    def command_at(self, x: int) -> Command | None:
        return next((view for end, view in self._ends if x < end), None)


def _title(view: Command) -> str:
    return view.title if view.title.lower().startswith(view.key) else f"{view.title}({view.key})"
