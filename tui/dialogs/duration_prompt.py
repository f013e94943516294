"""Asks for a length of time."""

from __future__ import annotations

from textual import events

from ebwatch.base.units import duration, parse_duration
from ebwatch.tui.dialogs.dialog import Dialog, choice_line, edited, entry_line
from ebwatch.tui.toolkit.lines import Line, Span, wrap
from ebwatch.tui.toolkit.palette import Palette


class DurationPrompt(Dialog[float]):
    """Dismissed with seconds. Enter alone takes the suggestion."""

    def __init__(self, palette: Palette, heading: str, question: str, suggestion: float) -> None:
        super().__init__(palette, heading)
        self._question, self._suggestion = question, suggestion
        self._typed = ""
        self._refused = False

    def lines(self, width: int, height: int) -> list[Line]:
        form = "a time with its unit, such as 90s, 15m or 1h30m."
        remark = Span(f"▲ That is not {form}", "warning") if self._refused else Span(f"Write {form}", "muted")
        entry = entry_line(self._typed, duration(self._suggestion))
        return [[], *wrap(self._question, width), [], entry, [remark], [], choice_line({"enter": "set"})]

    def press(self, event: events.Key) -> None:
        self._typed, self._refused = edited(self._typed, event), False
        if event.key == "enter":
            try:
                seconds = parse_duration(self._typed) if self._typed else self._suggestion
            except ValueError:
                self._refused = True
            else:
                self.dismiss(seconds)
