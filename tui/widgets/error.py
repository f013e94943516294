"""The line that best explains why a build failed, and what to do."""

from __future__ import annotations

from ebwatch.model import Build
from ebwatch.render.failure import place
from ebwatch.tui.failure_card import CARD_FIELDS, card_rows
from ebwatch.tui.toolkit.canvas import UNLIMITED_ROWS
from ebwatch.tui.toolkit.lines import DOT, Line, Span
from ebwatch.tui.toolkit.panel import Panel


class ProblemPanel(Panel[Build]):
    """A red panel that says how many of its rows are left out."""

    FRAME_STYLE = "bad"

    def caption(self, data: Build, width: int, height: int) -> Line:
        hidden = len(self.body(data, width, UNLIMITED_ROWS)) - height
        return [Span(f"{hidden} more: press d", "muted")] if hidden > 0 else []


class ErrorPanel(ProblemPanel):
    """As much of the failure card as fits."""

    READS = CARD_FIELDS

    def heading(self, data: Build) -> Line:
        where = place(data) if data.step else ""
        return [Span("Error", "bad bold"), *((DOT, Span(where, "bold")) if where else ())]

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        return card_rows(data, width, height)
