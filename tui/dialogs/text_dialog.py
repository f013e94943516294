"""The base of the dialogs in which the user types."""

from __future__ import annotations

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region

from ebwatch.tui.dialogs.dialog import Answer, Dialog
from ebwatch.tui.toolkit.canvas import move_widget
from ebwatch.tui.toolkit.lines import Span
from ebwatch.tui.toolkit.palette import Palette
from ebwatch.tui.toolkit.text_field import TextField

PROMPT = Span("› ", "accent bold")


class TextDialog(Dialog[Answer]):
    """A dialog with a text field, which stands after the PROMPT among its lines."""

    def __init__(self, palette: Palette, heading: str, placeholder: str) -> None:
        super().__init__(palette, heading)
        self.field = TextField(placeholder)
        self.field.styles.text_style = "bold"

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self.field

    def place_widgets(self, inside: Region) -> None:
        y = inside.y + self.lines(inside.width, inside.height).index([PROMPT])
        move_widget(self.field, Region(inside.x + len(PROMPT.text), y, inside.width, 1).intersection(inside))

    def on_paste(self, event: events.Paste) -> None:
        self.field.type_text(event.text)
        self.redraw()
