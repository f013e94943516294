"""The keys that do something now."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span, joined, restyled, spread, width_of


class Hint(NamedTuple):
    """A key, and what it does."""

    key: str
    effect: str


class KeyHints(Canvas[tuple[Hint, ...]]):
    """Hints come most useful first; the ones that do not fit are left out."""

    def draw(self, data: tuple[Hint, ...], width: int, height: int) -> list[Line]:
        line: Line = []
        for key, effect in data:
            longer = joined([line, [Span(key, "accent bold"), Span(f" {effect}", "muted")]], Span("  "))
            if width_of(longer) < width:
                line = longer
        name = [Span("ebwatch ", "muted bold")] if width_of(line) + 11 <= width else []
        return [restyled(spread([Span(" "), *line], name, width), "raised")]
