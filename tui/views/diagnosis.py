"""The whole diagnosis or error, with every warning and what each source needs."""

from __future__ import annotations

from ebwatch.model import Build, Source
from ebwatch.render.failure import place
from ebwatch.render.phrases import cause, chain_lines
from ebwatch.tui.failure_card import card_rows
from ebwatch.tui.labels import ADVICE, BULLET
from ebwatch.tui.toolkit.canvas import UNLIMITED_ROWS
from ebwatch.tui.toolkit.lines import Line, Span, wrap, wrap_all
from ebwatch.tui.views.listing import Listing, Row, numbered, section
from ebwatch.tui.widgets.key_hints import Hint
from ebwatch.tui.widgets.notices import WarningsAndNotes


class DiagnosisView(Listing[tuple[Build, WarningsAndNotes]]):
    """The diagnosis or error in full, in sections."""

    HEADING = "Diagnosis"
    HINTS = (Hint("y", "stacks"), Hint("x", "end process"), Hint("c", "copy report"), Hint("w", "save it"))

    def rows(self, data: tuple[Build, WarningsAndNotes], width: int) -> list[Row]:
        build, notices = data
        lines: list[Line] = []
        for found in filter(None, (build.diagnosis, *build.stalls[1:])):
            culprit = "" if found.pid is None else f", pid {found.pid}"
            lines += section(f"Cause: {cause(found)}{culprit}", wrap(found.summary, width, "bold"))
            lines += section("Who waits for what", wrap_all(chain_lines(found), width, "text", Span("↓ ", "warning")))
            lines += section("Evidence", wrap_all(found.evidence, width, "text", BULLET))
            lines += section("What to do", wrap_all(found.advice, width, "text", ADVICE))
        lines += section(f"Error: {place(build)}" if build.step else "Error", card_rows(build, width, UNLIMITED_ROWS))
        if not build.error:
            lines += section("Resume with", wrap(build.resume, width) if build.resume else [])
        if not lines:
            lines += [[Span(f"There is no stall or error to explain. The state is {build.state}.", "muted")], []]
        warnings = [notice.text for notice in notices.warnings]
        lines += section("Warnings", wrap_all(warnings, width, "warning", Span("▲ ", "warning")))
        lines += section("Notes", wrap_all(notices.notes, width, "text", BULLET))
        lines += section("Saved evidence", wrap(build.evidence, width) if build.evidence else [])
        lines += section("Command", wrap(build.command, width) if build.command else [])
        lines += section("Sources", [row for source in build.sources for row in _source_rows(source, width)])
        return numbered(lines[:-1])


def _source_rows(source: Source, width: int) -> list[Line]:
    mark = Span("✓ ", "good") if source.available else Span("✗ ", "warning")
    rows = wrap(f"{source.name}: {source.detail}" if source.detail else source.name, width, "text", mark)
    if source.remedy and not source.available:
        rows += wrap(source.remedy, width, "muted", Span("  → ", "accent"))
    return rows
