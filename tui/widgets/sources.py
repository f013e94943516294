"""Which ways of seeing the build work, and what would unlock the others."""

from __future__ import annotations

from ebwatch.model import Build, Source
from ebwatch.tui.toolkit.lines import Line, Span, flow, joined, share_rows, wrap
from ebwatch.tui.toolkit.panel import Panel

_GAP = Span("  ")


class SourcesPanel(Panel[Build]):
    """A mark for each source, and remedies for those that fail."""

    HEADING = "Sources"
    READS = ("sources",)

    def caption(self, data: Build, width: int, height: int) -> Line:
        """With no row to spare, the rule itself lists the sources."""
        return joined(_marks(data), _GAP) if height == 0 else []

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        marks = flow(_marks(data), width, _GAP)
        remedies = [
            wrap(advice, width, "muted", Span(f"{source.name}: ", "warning"))
            for source in data.sources
            if not source.available and (advice := source.remedy or source.detail)
        ]
        return marks + [row for remedy in share_rows(remedies, height - len(marks)) for row in remedy]


def _marks(build: Build) -> list[Line]:
    return [_mark(source) for source in sorted(build.sources, key=lambda source: not source.available)]


def _mark(source: Source) -> Line:
    if source.available:
        return [Span("✓ ", "good"), Span(source.name)]
    return [Span("✗ ", "warning"), Span(source.name, "muted")]
