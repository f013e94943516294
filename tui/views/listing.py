"""The base of every view: rows under a cursor, of which only the visible ones are drawn."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Callable, ClassVar, NamedTuple, Union

from ebwatch.model import Package, Process
from ebwatch.tui.toolkit.canvas import Data
from ebwatch.tui.toolkit.lines import Line, Span, blank_rows, first_rows, fit, with_cursor, wrap
from ebwatch.tui.toolkit.panel import Panel
from ebwatch.tui.widgets.key_hints import Hint

_GUTTERS = 4  # the cursor on the left and the scroll bar on the right


class Row(NamedTuple):
    """One row of a view. Its line may be a function, which is called only if the row is visible."""

    key: Hashable  # the cursor stays with it when rows come, go and move
    line: Union[Line, Callable[[], Line]]


def numbered(lines: Iterable[Line]) -> list[Row]:
    return [Row(index, line) for index, line in enumerate(lines)]


def section(title: str, lines: Sequence[Line]) -> list[Line]:
    return [[Span(title, "accent bold")], *lines, []] if lines else []


def footer_of(lines: list[Line], width: int, height: int) -> list[Line]:
    """Under a rule, and always of the same height, so that the rows above keep still."""
    return [[Span("─" * width, "border")], *first_rows(lines, height), *blank_rows(height - len(lines))]


def _scroll_bar(count: int, visible: int, top: int) -> range:
    """The visible rows that the bar covers. There is none if all rows fit."""
    if count <= visible:
        return range(0)
    length = max(1, visible * visible // count)
    start = (visible - length) * top // (count - visible)
    return range(start, start + length)


class Listing(Panel[Data]):
    """A panel of rows that scroll under a cursor."""

    EMPTY = ""
    HINTS: ClassVar[tuple[Hint, ...]] = ()

    _rows: Sequence[Row] = ()
    _cursor = 0
    _selected_key: Hashable = None  # until the user moves it, the cursor stays in its place and not with a row
    _top = 0
    _first_y = 1
    _visible_rows = 0

    def rows(self, data: Data, width: int) -> Sequence[Row]:
        raise NotImplementedError

    def titles(self, width: int) -> Line:
        return []

    def footer(self, width: int) -> list[Line]:
        """The lines that say more about the row under the cursor."""
        return []

    def unfold(self, wanted: bool | None) -> None:
        """Open or close the row under the cursor; None toggles."""

    def sort(self, reverse: bool) -> None:
        """Sort by the next column, or turn the order round."""

    def process(self) -> Process | None:
        """The process under the cursor."""
        return None

    def package(self) -> Package | None:
        """The package under the cursor."""
        return None

    def suites(self) -> Sequence[str] | None:
        """The suites that the row under the cursor is about."""
        return None

    @property
    def cursor_key(self) -> Hashable:
        return self._rows[self._cursor].key if self._rows else None

    def move(self, steps: int) -> None:
        self._cursor = max(0, min(self._cursor + steps, len(self._rows) - 1))
        self._selected_key = self.cursor_key

    def steps_to(self, y: int) -> int | None:
        """How far the cursor must move to reach this row of the screen, or None if no row is there."""
        index = self._top + y - self._first_y
        end = min(len(self._rows), self._top + self._visible_rows)
        return index - self._cursor if self._top <= index < end else None

    def caption(self, data: Data, width: int, height: int) -> Line:
        if len(self._rows) <= self._visible_rows:
            return []
        return [Span(f"{self._cursor + 1} of {len(self._rows)}", "muted")]

    def body(self, data: Data, width: int, height: int) -> list[Line]:
        inner = max(1, width - _GUTTERS)
        rows = self._rows = self.rows(data, inner)
        if not rows:
            return [[], *wrap(self.EMPTY, width, "muted", Span("  "))]
        kept = next((index for index, row in enumerate(rows) if row.key == self._selected_key), self._cursor)
        self._cursor = min(kept, len(rows) - 1)
        titles, footer = self.titles(inner), self.footer(width)
        lines = [[Span("  "), *titles]] if titles else []
        room = self._visible_rows = max(1, height - len(lines) - len(footer))
        self._first_y = 1 + len(lines)
        self._top = max(0, self._cursor - room + 1, min(self._top, self._cursor, len(rows) - room))
        scroll_bar = _scroll_bar(len(rows), room, self._top)
        for y, row in enumerate(rows[self._top : self._top + room]):
            line = fit(row.line() if callable(row.line) else row.line, inner)
            line = with_cursor(line, self._top + y == self._cursor)
            lines.append([*line, Span(" ┃", "muted")] if y in scroll_bar else line)
        return lines + blank_rows(height - len(lines) - len(footer)) + footer
