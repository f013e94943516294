"""Asks for a length of time."""

from __future__ import annotations

from textual import events

from ebwatch.base.units import duration, parse_duration
from ebwatch.tui.dialogs.dialog import key_line
from ebwatch.tui.dialogs.text_dialog import PROMPT, TextDialog
from ebwatch.tui.toolkit.lines import Line, Span, wrap
from ebwatch.tui.toolkit.palette import Palette


class DurationPrompt(TextDialog[float]):
    """Dismissed with seconds. Enter alone takes the suggestion."""

    def __init__(self, palette: Palette, heading: str, question: str, suggestion: float) -> None:
        super().__init__(palette, heading, duration(suggestion))
        self._question, self._suggestion = question, suggestion
        self._refused = False

    def lines(self, width: int, height: int) -> list[Line]:
        form = "a time with its unit, such as 90s, 15m or 1h30m."
        remark = Span(f"▲ That is not {form}", "warning") if self._refused else Span(f"Write {form}", "muted")
        return [[], *wrap(self._question, width), [], [PROMPT], [remark], [], key_line({"enter": "set"})]

    async def press(self, event: events.Key) -> None:
        self._refused = False
        if event.key != "enter":
            await self.field.press(event)
            return
        try:
            seconds = parse_duration(self.field.value) if self.field.value else self._suggestion
        except ValueError:
            self._refused = True
        else:
            self.dismiss(seconds)
