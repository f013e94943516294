"""One page of a log."""

from __future__ import annotations

import re
from typing import NamedTuple

from ebwatch.base.units import size
from ebwatch.interface import LogLine, LogPage
from ebwatch.tui.lines import Line, Span, joined, restyled, spread
from ebwatch.tui.widgets.canvas import Canvas

FRAME_ROWS = 2


class LogSight(NamedTuple):
    title: str
    page: LogPage
    following: bool
    column: int
    marked: int | None  # the line that the last search stopped at
    wanted: str
    status: Line


class LogPageView(Canvas[LogSight]):
    def draw(self, subject: LogSight, width: int, height: int) -> list[Line]:
        page, rows = subject.page, max(0, height - FRAME_ROWS)
        body = [_line(line, subject) for line in page.lines[:rows]]
        legend = [Span("┃ from eb's memory, in no file yet ", "recovered")]
        footer = spread(subject.status, legend if any(line.recovered for line in page.lines) else [], width)
        return [_heading(subject, width), *body, *[[]] * (rows - len(body)), footer]


def _heading(subject: LogSight, width: int) -> Line:
    page = subject.page
    number = f" ({page.logs.index(page.log) + 1} of {len(page.logs)})" if page.log and len(page.logs) > 1 else ""
    left = joined([[Span(f" {subject.title}", "bold")], [Span(f"{page.log or ''}{number}", "accent")]])
    share = 100 if page.at_end or not page.lines else 100 * page.lines[0].offset // max(1, page.size)
    state = Span("FOLLOWING ", "good bold") if subject.following else Span("PAUSED ", "warning bold")
    return restyled(spread(left, joined([[Span(f"{share}% of {size(page.size)}", "muted")], [state]]), width), "raised")


def _line(line: LogLine, subject: LogSight) -> Line:
    is_marked = line.offset == subject.marked
    margin = [Span("▶" if is_marked else " ", "accent bold"), Span("┃" if line.recovered else " ", "recovered")]
    style, text, wanted = "recovered" if line.recovered else "text", line.text[subject.column :], subject.wanted
    parts = re.split(f"({re.escape(wanted)})", text, flags=re.I * (wanted == wanted.lower())) if wanted else [text]
    spans = [Span(part, "warning reverse" if number % 2 else style) for number, part in enumerate(parts)]
    return margin + (restyled(spans, "bold") if is_marked else spans)
