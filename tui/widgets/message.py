"""What came of the user's last action."""

from __future__ import annotations

from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span, wrap


class MessageLine(Canvas[str]):
    """One message, wrapped."""

    def draw(self, data: str, width: int, height: int) -> list[Line]:
        return wrap(data, width - 1, "bold", Span(" » ", "accent bold"))
