"""A question that is answered with one key."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from textual import events

from ebwatch.tui.dialogs.dialog import Dialog, key_line
from ebwatch.tui.toolkit.lines import Line, first_rows, wrap
from ebwatch.tui.toolkit.palette import Palette


class Question(Dialog[str]):
    """Dismissed with the key that was chosen. It has no cursor, so that a stray Enter cannot end a process."""

    def __init__(self, palette: Palette, heading: str, paragraphs: Sequence[str], choices: Mapping[str, str]) -> None:
        super().__init__(palette, heading)
        self._paragraphs, self._choices = paragraphs, choices

    def lines(self, width: int, height: int) -> list[Line]:
        text = [row for paragraph in self._paragraphs for row in ([], *wrap(paragraph, width))]
        return [*first_rows(text, height - 2), [], key_line(self._choices)]

    async def press(self, event: events.Key) -> None:
        if event.key in self._choices:
            self.dismiss(event.key)
