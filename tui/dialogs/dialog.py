"""The base of every dialog: a box in the middle of the screen that takes all keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Optional, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region
from textual.screen import ModalScreen

from ebwatch.tui.toolkit.lines import Line, Span
from ebwatch.tui.toolkit.palette import Palette
from ebwatch.tui.toolkit.panel import Panel

Answer = TypeVar("Answer")
_WIDTH = 76


class _Box(Panel[tuple[str, list[Line]]]):
    """Draws a heading and lines."""

    FRAME_STYLE = "accent"

    def heading(self, data: tuple[str, list[Line]]) -> Line:
        heading, _ = data
        return [Span(heading, "bold")]

    def body(self, data: tuple[str, list[Line]], width: int, height: int) -> list[Line]:
        _, lines = data
        return lines


class Dialog(ModalScreen[Optional[Answer]]):
    """A box that is dismissed with an answer, or by Escape with None."""

    DEFAULT_CSS = "Dialog { overflow: hidden hidden; }"

    def __init__(self, palette: Palette, heading: str) -> None:
        super().__init__()
        self._box, self._heading = _Box(palette), heading

    def lines(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    async def press(self, event: events.Key) -> None:
        raise NotImplementedError

    def place_widgets(self, inside: Region) -> None:
        """Put the dialog's own widgets over its lines, which fill `inside`."""

    def compose(self) -> ComposeResult:
        self.redraw()
        yield self._box

    def on_resize(self) -> None:
        self.redraw()

    async def on_key(self, event: events.Key) -> None:
        event.stop()
        event.prevent_default()
        if not self.is_active:  # the key was typed while the dialog was closing
            return
        if event.key == "escape":
            self.dismiss(None)
        else:
            await self.press(event)
            self.redraw()

    def redraw(self) -> None:
        columns, rows = self.app.size
        width = min(_WIDTH, columns)
        lines = self.lines(width - 4, rows - 2)
        height = min(rows, len(lines) + 2)
        box = Region((columns - width) // 2, (rows - height) // 2, width, height)
        self._box.show((self._heading, lines), box)
        self.place_widgets(box.shrink((1, 2, 1, 2)))


def key_line(effect_by_key: Mapping[str, str]) -> Line:
    line = []
    for key, effect in {**effect_by_key, "esc": "go back"}.items():
        line += [Span(f" {key} ", "accent bold reverse"), Span(f" {effect}   ")]
    return line
