"""Warnings and notes."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.model import Notice
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span, share_rows, spread, wrap


class WarningsAndNotes(NamedTuple):
    """Those of a build, with the snapshot's notes."""

    warnings: tuple[Notice, ...]
    notes: tuple[str, ...]


class Notices(Canvas[WarningsAndNotes]):
    """As many warnings and notes as fit."""

    def draw(self, data: WarningsAndNotes, width: int, height: int) -> list[Line]:
        paragraphs = [wrap(notice.text, width - 1, "warning", Span(" ▲ ", "warning")) for notice in data.warnings]
        paragraphs += [wrap(note, width - 1, "muted", Span(" i ", "accent bold")) for note in data.notes]
        rows = [row for paragraph in share_rows(paragraphs, height) for row in paragraph]
        if rows and len(paragraphs) > height:
            rows[-1] = spread(rows[-1], [Span(f"+{len(paragraphs) - height} more: press d ", "muted")], width)
        return rows
