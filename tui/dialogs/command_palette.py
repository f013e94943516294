"""Find a command by typing."""

from __future__ import annotations

from collections.abc import Sequence

from textual import events

from ebwatch.tui.commands import Command
from ebwatch.tui.dialogs.dialog import Dialog, edited, entry_line
from ebwatch.tui.labels import CURSOR
from ebwatch.tui.toolkit.lines import Line, Span, fit, restyled, spread, window
from ebwatch.tui.toolkit.palette import Palette

_MOST_ROWS = 14
_MOVES = {"down": 1, "tab": 1, "ctrl+n": 1, "up": -1, "shift+tab": -1, "ctrl+p": -1}


class CommandPalette(Dialog[str]):
    """Dismissed with the action of the chosen command. Textual's own costs a dozen widgets and needs emoji."""

    def __init__(self, palette: Palette, commands: Sequence[Command]) -> None:
        super().__init__(palette, "Commands")
        self._commands = self._matches = commands
        self._typed = ""
        self._cursor = 0

    def lines(self, width: int, height: int) -> list[Line]:
        room = max(1, min(_MOST_ROWS, height - 2))
        rows = []
        for index in window(len(self._matches), room, self._cursor):
            command = self._matches[index]
            left = [*fit([Span(command.title, "bold")], 21), Span(command.help, "muted")]
            row = spread(left, [Span(command.key, "accent bold")], width - 2)
            rows.append(restyled([CURSOR, *row], "selected") if index == self._cursor else [Span("  "), *row])
        rows = rows or [[Span("  No command matches.", "muted")]]
        rule = [Span("─" * width, "border")]
        return [entry_line(self._typed, "type to search"), rule, *rows, *[[]] * (room - len(rows))]

    def press(self, event: events.Key) -> None:
        if event.key == "enter" and self._matches:
            self.dismiss(self._matches[self._cursor].action)
        elif event.key in _MOVES:
            self._cursor = (self._cursor + _MOVES[event.key]) % max(1, len(self._matches))
        else:
            self._typed, self._cursor = edited(self._typed, event), 0
            words = self._typed.lower().split()
            found = [one for one in self._commands if all(word in f"{one.title} {one.help}".lower() for word in words)]
            self._matches = sorted(found, key=lambda one: not all(word in one.title.lower() for word in words))
