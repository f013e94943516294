"""Find a command by typing."""

from __future__ import annotations

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region

from ebwatch.tui.commands import Command
from ebwatch.tui.dialogs.text_dialog import PROMPT, TextDialog
from ebwatch.tui.toolkit.canvas import move_widget
from ebwatch.tui.toolkit.choice_list import ChoiceList
from ebwatch.tui.toolkit.lines import Line, Span, blank_rows, fit, spread
from ebwatch.tui.toolkit.palette import Palette

_MOST_ROWS = 14
_ROWS_ABOVE_LIST = 2


class CommandPalette(TextDialog[str]):
    """Dismissed with the action of the chosen command. Textual's palette has a dozen widgets and needs emoji."""

    def __init__(self, palette: Palette, commands: Sequence[Command]) -> None:
        super().__init__(palette, "Commands", "type to search")
        self._commands = commands
        self._list = ChoiceList(palette)

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self._list

    def lines(self, width: int, height: int) -> list[Line]:
        remark = [] if self._matches() else [Span("  No command matches.", "muted")]
        list_rows = min(_MOST_ROWS, height - _ROWS_ABOVE_LIST)
        return [[PROMPT], [Span("─" * width, "border")], remark, *blank_rows(list_rows - 1)]

    def place_widgets(self, inside: Region) -> None:
        super().place_widgets(inside)
        choices = [_line(command, inside.width - 2) for command in self._matches()]
        place = inside.shrink((_ROWS_ABOVE_LIST, 0, 0, 0))
        move_widget(self._list, place if choices else Region())
        self._list.show(choices, inside.width)

    async def press(self, event: events.Key) -> None:
        if event.key == "enter":
            self._choose()
        elif event.key in ("down", "tab", "ctrl+n"):
            self._list.move_cursor(1)
        elif event.key in ("up", "shift+tab", "ctrl+p"):
            self._list.move_cursor(-1)
        else:
            await self.field.press(event)

    def on_option_list_option_selected(self) -> None:
        """By a click."""
        self._choose()

    def _choose(self) -> None:
        if self.is_active and self._list.highlighted is not None:
            self.dismiss(self._matches()[self._list.highlighted].action)

    def _matches(self) -> list[Command]:
        """Those with every typed word in their title come first."""
        words = self.field.value.lower().split()
        found = [one for one in self._commands if all(word in f"{one.title} {one.help}".lower() for word in words)]
        return sorted(found, key=lambda one: not all(word in one.title.lower() for word in words))


def _line(command: Command, width: int) -> Line:
    left = [*fit([Span(command.title, "bold")], 21), Span(command.help, "muted")]
    return spread(left, [Span(command.key, "accent bold")], width)
