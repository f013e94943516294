"""One page of a log."""

from __future__ import annotations

import re
from typing import NamedTuple

from ebwatch.base.units import size
from ebwatch.interface import LogLine, LogPage
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span, blank_rows, joined, restyled, spread, width_of

FRAME_ROWS = 2


class LogViewState(NamedTuple):
    """A page, and how the user looks at it."""

    title: str
    page: LogPage
    following: bool
    column: int
    marked: int | None  # the line that the last search stopped at
    search_text: str
    status: Line


class LogPageView(Canvas[LogViewState]):
    """A heading, the lines of a page, and a status line."""

    def draw(self, data: LogViewState, width: int, height: int) -> list[Line]:
        page, rows = data.page, max(0, height - FRAME_ROWS)
        body = [_line(line, data) for line in page.lines[:rows]]
        footer = spread(data.status, _legend(page), width)
        return [_heading(data, width), *body, *blank_rows(rows - len(body)), footer]


def status_width(page: LogPage, width: int) -> int:
    """What the legend leaves of the last row."""
    return width - width_of(_legend(page))


def _legend(page: LogPage) -> Line:
    if any(line.recovered for line in page.lines):
        return [Span("┃ from eb's memory, in no file yet ", "recovered")]
    return []


def _heading(data: LogViewState, width: int) -> Line:
    page = data.page
    number = f" ({page.logs.index(page.log) + 1} of {len(page.logs)})" if page.log and len(page.logs) > 1 else ""
    left = joined([[Span(f" {data.title}", "bold")], [Span(f"{page.log or ''}{number}", "accent")]])
    share = 100 if page.at_end or not page.lines else 100 * page.lines[0].offset // max(1, page.size)
    state = Span("FOLLOWING ", "good bold") if data.following else Span("PAUSED ", "warning bold")
    return restyled(spread(left, joined([[Span(f"{share}% of {size(page.size)}", "muted")], [state]]), width), "raised")


def _line(line: LogLine, data: LogViewState) -> Line:
    is_marked = line.offset == data.marked
    margin = [Span("▶" if is_marked else " ", "accent bold"), Span("┃" if line.recovered else " ", "recovered")]
    style = "recovered" if line.recovered else "text"
    parts = [line.text[data.column :]]
    if data.search_text:
        flags = re.IGNORECASE if data.search_text == data.search_text.lower() else 0
        parts = re.split(f"({re.escape(data.search_text)})", parts[0], flags=flags)  # every second part is a match
    spans = [Span(part, "warning reverse" if number % 2 else style) for number, part in enumerate(parts)]
    return margin + (restyled(spans, "bold") if is_marked else spans)
