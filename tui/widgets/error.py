"""The line that best explains why a build failed, and what to do."""

from __future__ import annotations

from ebwatch.model import Build
from ebwatch.tui.labels import ADVICE
from ebwatch.tui.toolkit.canvas import UNLIMITED_ROWS
from ebwatch.tui.toolkit.lines import Line, Span, share_rows, wrap
from ebwatch.tui.toolkit.panel import Panel


class ProblemPanel(Panel[Build]):
    """A red panel that says how many of its rows are left out."""

    FRAME_STYLE = "bad"

    def caption(self, data: Build, width: int, height: int) -> Line:
        hidden = len(self.body(data, width, UNLIMITED_ROWS)) - height
        return [Span(f"{hidden} more: press d", "muted")] if hidden > 0 else []


class ErrorPanel(ProblemPanel):
    """The error, and as much advice as fits."""

    READS = ("error", "advice", "resume")

    def heading(self, data: Build) -> Line:
        return [Span("Error", "bad bold")]

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        if not data.error:
            return []
        paragraphs = [wrap(data.error, width, "bold")]
        paragraphs += [wrap(text, width, "accent", ADVICE) for text in data.advice]
        if data.resume:
            paragraphs.append(wrap(data.resume, width, "accent", Span("resume ", "muted")))
        return [row for paragraph in share_rows(paragraphs, height) for row in paragraph]
