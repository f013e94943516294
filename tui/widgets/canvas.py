"""The base of every widget: draw lines from a frozen value, and repaint only the lines that differ."""

from __future__ import annotations

from os.path import commonprefix
from typing import ClassVar, Generic, TypeVar

from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ebwatch.tui.lines import Line, fit, width_of
from ebwatch.tui.palette import Palette

Subject = TypeVar("Subject")

# More rows than any terminal has: asks a widget for everything that it could show.
TALL = 500


class Canvas(Widget, Generic[Subject]):
    DEFAULT_CSS = "Canvas { position: absolute; display: none; }"
    ALLOW_SELECT = False
    # Where the subject is a Build: the only fields that the stage hands over, so that no other causes a redraw.
    READS: ClassVar[tuple[str, ...]] = ()

    def __init__(self, palette: Palette) -> None:
        super().__init__()
        self.auto_links = False
        self._palette = palette
        self._place: Region | None = None
        self._lines: list[Line] = []

    def draw(self, subject: Subject, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def rows_wanted(self, subject: Subject, width: int) -> int:
        """The rows of content that would show all of `subject`."""
        return len(self.draw(subject, width, TALL))

    def frame_rows(self) -> int:
        """The rows that it needs besides those of content."""
        return 0

    def show(self, subject: Subject, place: Region) -> None:
        drawn = self.draw(subject, place.width, place.height)
        lines = [fit(drawn[y] if y < len(drawn) else [], place.width) for y in range(place.height)]
        before, self._lines = self._lines, lines
        if place != self._place:
            self._place = place
            self.styles.offset = place.offset
            self.styles.width, self.styles.height = place.size
            self.display = True
            self.refresh()
        elif changed := [_difference(before[y], line, y) for y, line in enumerate(lines) if line != before[y]]:
            self.refresh(*changed)

    def hide(self) -> None:
        if self._place is not None:
            self._place = None
            self.display = False

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else []
        strip = Strip([Segment(text, self._palette.style(style)) for text, style in line]).simplify()
        return strip.adjust_cell_length(self.size.width, self._palette.style("text"))


def _difference(old: Line, new: Line, y: int) -> Region:
    """The part of a row between what stays the same at its two ends. Only that goes down the line."""
    width = width_of(new)
    start = _same_cells(old, new, 1)
    return Region(start, y, max(0, width - start - _same_cells(old, new, -1)), 1)


def _same_cells(old: Line, new: Line, direction: int) -> int:
    """From the left, or with a `direction` of -1 from the right."""
    cells = 0
    for before, after in zip(old[::direction], new[::direction]):
        if before != after:
            if before.style == after.style and before.text.isascii() and after.text.isascii():
                cells += len(commonprefix([before.text[::direction], after.text[::direction]]))
            break
        cells += width_of([after])
    return cells
