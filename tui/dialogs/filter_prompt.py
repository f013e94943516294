"""Asks which builds to list."""

from __future__ import annotations

from textual import events

from ebwatch.tui.dialogs.dialog import key_line
from ebwatch.tui.dialogs.text_dialog import PROMPT, TextDialog
from ebwatch.tui.toolkit.lines import Line, wrap
from ebwatch.tui.toolkit.palette import Palette


class FilterPrompt(TextDialog[str]):
    """Dismissed with the words. Enter alone lists all builds again."""

    def __init__(self, palette: Palette) -> None:
        super().__init__(palette, "Filter the builds", "all builds")

    def lines(self, width: int, height: int) -> list[Line]:
        question = "Type parts of a package's name, a state, a host, a user or a job. All must match."
        return [[], *wrap(question, width), [], [PROMPT], [], key_line({"enter": "filter"})]

    async def press(self, event: events.Key) -> None:
        if event.key == "enter":
            self.dismiss(self.field.value.strip())
        else:
            await self.field.press(event)
