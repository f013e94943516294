"""The base of every widget: draw lines from a frozen value, and repaint only the lines that differ."""

from __future__ import annotations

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
    """The part of a row between the spans that stay the same at its two ends. Only that goes down the line."""
    shortest = min(len(old), len(new)) - 1
    start = next((index for index in range(shortest) if old[index] != new[index]), shortest)
    end = next((index for index in range(shortest - start) if old[-1 - index] != new[-1 - index]), shortest - start)
    return Region(width_of(new[:start]), y, width_of(new[start : len(new) - end]), 1)
