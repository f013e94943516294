"""A widget with a titled frame."""

from __future__ import annotations

from ebwatch.tui.toolkit.canvas import UNLIMITED_ROWS, Canvas, Data
from ebwatch.tui.toolkit.lines import Line, Span, blank_rows, clip, first_rows, fit, width_of


class Panel(Canvas[Data]):
    """Boxed where there is room. On a short terminal it has only the top rule, which saves a row."""

    HEADING = ""
    FRAME_STYLE = "border"

    boxed = True

    def body(self, data: Data, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def heading(self, data: Data) -> Line:
        return [Span(self.HEADING, "accent bold")]

    def caption(self, data: Data, width: int, height: int) -> Line:
        """A remark at the right end of the top rule, for a body of this size."""
        return []

    def rows_wanted(self, data: Data, width: int) -> int:
        return len(self.body(data, self.inner_width(width), UNLIMITED_ROWS))

    def frame_rows(self) -> int:
        return 2 if self.boxed else 1

    def draw(self, data: Data, width: int, height: int) -> list[Line]:
        inner, rows = self.inner_width(width), max(0, height - self.frame_rows())
        body = first_rows(self.body(data, inner, rows), rows)
        body += blank_rows(rows - len(body))
        top = self._top_rule(self.heading(data), self.caption(data, inner, rows), width)
        if not self.boxed:
            return [top, *([Span(" "), *fit(line, inner)] for line in body)]
        left, right = Span("│ ", self.FRAME_STYLE), Span(" │", self.FRAME_STYLE)
        bottom = [Span(f"╰{'─' * (width - 2)}╯", self.FRAME_STYLE)]
        return [top, *([left, *fit(line, inner), right] for line in body), bottom]

    def inner_width(self, width: int) -> int:
        return width - (4 if self.boxed else 2)

    def _top_rule(self, heading: Line, caption: Line, width: int) -> Line:
        start, end = ("╭─", "─╮") if self.boxed else ("─", "─")
        left = [Span(start, self.FRAME_STYLE), Span(" "), *clip(heading, width - 6), Span(" ")]
        caption = clip(caption, width - width_of(left) - 5)
        right = [Span(" "), *caption, Span(" ")] if caption else []
        right.append(Span(end, self.FRAME_STYLE))
        return [*left, Span("─" * (width - width_of(left) - width_of(right)), self.FRAME_STYLE), *right]
