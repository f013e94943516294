"""The line that best explains why a build failed."""

from __future__ import annotations

from ebwatch.model import Build
from ebwatch.tui.lines import Line, Span, wrap
from ebwatch.tui.widgets.panel import Panel


class ErrorPanel(Panel[Build]):
    FRAME_STYLE = "bad"

    def heading(self, subject: Build) -> Line:
        return [Span("Error", "bad bold")]

    def body(self, subject: Build, width: int, height: int) -> list[Line]:
        return wrap(subject.error, width, "bold") if subject.error else []
