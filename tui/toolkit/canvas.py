"""The base of every widget: draw lines from a frozen value, and repaint only the lines that differ."""

from __future__ import annotations

from typing import ClassVar, Generic, TypeVar

from rich.segment import Segment
from textual.color import TRANSPARENT
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ebwatch.tui.toolkit.lines import Line, blank_rows, fit, width_of
from ebwatch.tui.toolkit.palette import Palette

Data = TypeVar("Data")

# More rows than any terminal has: asks a widget for everything that it could show.
UNLIMITED_ROWS = 500


class Canvas(Widget, Generic[Data]):
    """A widget that draws its data as lines, at a given place."""

    DEFAULT_CSS = "Canvas { position: absolute; display: none; }"
    ALLOW_SELECT = False
    # Where the data is a Build: the only fields that WidgetHost hands over, so that no other causes a redraw.
    READS: ClassVar[tuple[str, ...]] = ()

    def __init__(self, palette: Palette) -> None:
        super().__init__()
        self.auto_links = False
        self._palette = palette
        self._place: Region | None = None
        self._drawn: list[Line] = []
        self._lines: list[Line] = []
        self._strips: dict[int, Strip] = {}  # by row, cut to `_columns`
        self._columns = (0, 0)

    def draw(self, data: Data, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def rows_wanted(self, data: Data, width: int) -> int:
        """The rows of content that would show all of `data`."""
        return len(self.draw(data, width, UNLIMITED_ROWS))

    def frame_rows(self) -> int:
        """The rows that it needs besides those of content."""
        return 0

    def show(self, data: Data, place: Region) -> None:
        drawn = self.draw(data, place.width, place.height)
        drawn = drawn[: place.height] + blank_rows(place.height - len(drawn))
        before, self._drawn = self._drawn, drawn
        if place != self._place:
            self._place = place
            self._lines = [fit(line, place.width) for line in drawn]
            move_widget(self, place)
            self.repaint()
            return
        changed = []
        for y, line in enumerate(drawn):
            if line != before[y] and (fitted := fit(line, place.width)) != self._lines[y]:
                changed.append(changed_region(self._lines[y], fitted, y))
                self._lines[y] = fitted
                self._strips.pop(y, None)
        if changed:
            self.refresh(*changed)

    def repaint(self) -> None:
        self._strips.clear()
        self.refresh()

    def hide(self) -> None:
        if self._place is not None:
            self._place = None
            self.display = False

    def render_lines(self, crop: Region) -> list[Strip]:
        """The stock method works out borders, padding and tints for each widget in each frame. A canvas has none."""
        if crop.column_span != self._columns:
            self._columns = crop.column_span
            self._strips.clear()
        for y in crop.line_range:
            if y not in self._strips:
                self._strips[y] = self.render_line(y).crop_extend(*self._columns, self._palette.style("text"))
        return [self._strips[y] for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else []
        strip = Strip(Segment.simplify(self._palette.segments(line)), width_of(line))
        for line_filter in self.get_line_filters():  # such as that for NO_COLOR
            strip = strip.apply_filter(line_filter, TRANSPARENT)
        return strip


def move_widget(widget: Widget, place: Region) -> None:
    """For a widget with an absolute position. An empty place hides it."""
    widget.styles.offset = place.offset
    widget.styles.width, widget.styles.height = place.size
    widget.display = bool(place.area)


def changed_region(old: Line, new: Line, y: int) -> Region:
    """The part of a row between what stays the same at its two ends. Only that is sent to the terminal."""
    width = width_of(new)
    start = _same_cells(old, new, 1)
    return Region(start, y, max(0, width - start - _same_cells(old, new, -1)), 1)


def _same_cells(old: Line, new: Line, direction: int) -> int:
    """From the left, or with a `direction` of -1 from the right."""
    cells = 0
    for before, after in zip(old[::direction], new[::direction]):
        if before != after:
            if before.style == after.style and before.text.isascii() and after.text.isascii():
                for one, other in zip(before.text[::direction], after.text[::direction]):
                    if one != other:
                        break
                    cells += 1
            break
        cells += width_of([after])
    return cells
