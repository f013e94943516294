"""A question in a box over the dashboard, answered with one key."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Optional

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.screen import ModalScreen
from textual.widgets import Static

from ebwatch.text import printable


class Question(ModalScreen[Optional[str]]):
    """Dismissed with the key that was chosen, or with None for Escape."""

    DEFAULT_CSS = """
    Question { align: center middle; }
    Question > Static { width: 72; max-width: 100%; padding: 1 2; border: round $warning; background: $surface; }
    """

    def __init__(self, title: str, paragraphs: Sequence[str], choices: Mapping[str, str]) -> None:
        super().__init__()
        self._choices = choices
        self._text = Text.assemble(
            (printable(title), "bold"), *(f"\n\n{printable(text)}" for text in paragraphs), "\n\n"
        )
        for key, meaning in {**choices, "esc": "go back"}.items():
            self._text.append(key, "bold reverse").append(f" {meaning}   ")

    def compose(self) -> ComposeResult:
        yield Static(self._text)

    def on_key(self, event: events.Key) -> None:
        if event.key in self._choices or event.key == "escape":
            event.stop()
            self.dismiss(event.key if event.key in self._choices else None)
