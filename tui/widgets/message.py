"""What came of the user's last action."""

from __future__ import annotations

from ebwatch.tui.lines import Line, Span, wrap
from ebwatch.tui.widgets.canvas import Canvas


class MessageLine(Canvas[str]):
    def draw(self, subject: str, width: int, height: int) -> list[Line]:
        return wrap(subject, width - 1, "bold", Span(" » ", "accent bold"))
