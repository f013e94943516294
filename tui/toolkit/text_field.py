"""One line of text input."""

from __future__ import annotations

from textual import events
from textual.binding import Binding
from textual.widgets import Input

from ebwatch.base.sanitize import printable

# Enter belongs to the screen, and the clipboard holds the report that the user has copied.
_LEFT_OUT = ("submit", "cut", "copy", "paste")
_ACTION_BY_KEY = {
    binding.key: binding.action for binding in Binding.make_bindings(Input.BINDINGS) if binding.action not in _LEFT_OUT
}


class TextField(Input, can_focus=False):
    """An Input that gets its keys from the screen: with the focus, letters typed ahead would overtake Backspace."""

    DEFAULT_CSS = """
    TextField {
        position: absolute;
        color: $foreground !important;
        background: $background !important;
        background-tint: transparent !important;
        & > .input--placeholder { color: $muted !important; text-style: not bold not dim !important; }
        & > .input--cursor, & > .input--selection {
            color: $foreground !important;
            background: $background !important;
            text-style: reverse !important;
        }
    }
    """

    def __init__(self, placeholder: str = "") -> None:
        super().__init__(placeholder=f" {placeholder}", compact=True)  # the cursor stands on the space
        self.cursor_blink = False  # it would send bytes while nothing happens
        self.set_reactive(Input.has_focus, True)  # to draw the cursor

    async def press(self, event: events.Key) -> None:
        if event.is_printable and event.character:
            self.type_text(event.character)
        elif event.key in _ACTION_BY_KEY:
            await self.run_action(_ACTION_BY_KEY[event.key])

    def type_text(self, text: str) -> None:
        """Only the first line, and without control characters: pasted text may come from a log."""
        first_line = text.replace("\r", "\n").partition("\n")[0]
        self.replace(printable(first_line), *self.selection)
        if self.cursor_at_end:  # Input does not scroll after its first change, which may be a long paste
            self.scroll_to(x=self.content_width, animate=False, force=True)
