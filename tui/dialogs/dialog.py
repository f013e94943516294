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
    FRAME_STYLE = "accent"

    def heading(self, data: tuple[str, list[Line]]) -> Line:
        return [Span(data[0], "bold")]

    def body(self, data: tuple[str, list[Line]], width: int, height: int) -> list[Line]:
        return data[1]


class Dialog(ModalScreen[Optional[Answer]]):
    """Escape dismisses it with None."""

    DEFAULT_CSS = "Dialog { overflow: hidden hidden; }"

    def __init__(self, palette: Palette, heading: str) -> None:
        super().__init__()
        self._box, self._heading = _Box(palette), heading

    def lines(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def press(self, event: events.Key) -> None:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        self._draw()
        yield self._box

    def on_resize(self) -> None:
        self._draw()

    def on_key(self, event: events.Key) -> None:
        event.stop()
        event.prevent_default()
        if not self.is_active:  # typed ahead of its closing
            return
        if event.key == "escape":
            self.dismiss(None)
        else:
            self.press(event)
            self._draw()

    def _draw(self) -> None:
        columns, rows = self.app.size
        width = min(_WIDTH, columns)
        lines = self.lines(width - 4, rows - 2)
        height = min(rows, len(lines) + 2)
        self._box.show((self._heading, lines), Region((columns - width) // 2, (rows - height) // 2, width, height))


def edited(text: str, event: events.Key) -> str:
    if event.key == "backspace":
        return text[:-1]
    if event.key == "ctrl+u":
        return ""
    return text + event.character if event.is_printable and event.character else text


def entry_line(text: str, placeholder: str) -> Line:
    return [
        Span("› ", "accent bold"),
        Span(text, "bold"),
        Span(" ", "reverse"),
        Span("" if text else placeholder, "muted"),
    ]


def choice_line(choices: Mapping[str, str]) -> Line:
    keys = {**choices, "esc": "go back"}
    return [span for key in keys for span in (Span(f" {key} ", "accent bold reverse"), Span(f" {keys[key]}   "))]
