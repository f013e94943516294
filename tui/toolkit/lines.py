"""Styled lines as plain, comparable data. Nothing here parses markup, so outside text stays text."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from ebwatch.base.sanitize import printable


class Span(NamedTuple):
    """Text in one style."""

    text: str
    style: str = "text"  # words that `Palette` knows, such as "bad bold"


Line = list[Span]

DOT = Span(" · ", "muted")
_CURSOR = Span("❯ ", "accent bold")


@lru_cache(maxsize=2048)
def _measured(text: str) -> tuple[str, int]:
    """Most text is the same from frame to frame."""
    text = printable(text)
    return text, len(text) if text.isascii() else cell_len(text)


def width_of(line: Line) -> int:
    return sum([_measured(span.text)[1] for span in line])


def clip(line: Line, width: int) -> Line:
    """At most `width` cells, with an ellipsis where text was cut, and without control characters."""
    spans, cells = _printable_spans(line)
    return spans if cells <= width else _cut(spans, width)


def fit(line: Line, width: int) -> Line:
    """Exactly `width` cells."""
    spans, cells = _printable_spans(line)
    if cells > width:
        spans = _cut(spans, width)
        cells = width_of(spans)
    if cells < width:
        spans.append(Span(" " * (width - cells)))
    return spans


def clip_start(text: str, width: int) -> str:
    """At most `width` cells from the end of `text`, with an ellipsis where its start was cut."""
    text, cells = _measured(text)
    if cells <= width:
        return text
    text = text[-width:]
    while text and cell_len(text) >= width:
        text = text[1:]
    return f"…{text}"


def _printable_spans(line: Line) -> tuple[Line, int]:
    """A new line without control characters, and its width."""
    spans, total = [], 0
    for span in line:
        if span.text:
            text, cells = _measured(span.text)
            spans.append(span if text == span.text else Span(text, span.style))
            total += cells
    return spans, total


def _cut(spans: Line, width: int) -> Line:
    if width <= 0:
        return []
    kept = []
    for text, style in spans:
        if cell_len(text) >= width:
            kept.append(Span(set_cell_size(text, width - 1) + "…", style))
            break
        kept.append(Span(text, style))
        width -= cell_len(text)
    return kept


def spread(left: Line, right: Line, width: int) -> Line:
    """`left` and `right` at the two ends of a line. If both do not fit, `left` is cut first."""
    right = clip(right, width * 2 // 3)
    if not right:
        return fit(left, width)
    return [*fit(left, width - width_of(right) - 2), Span("  "), *right]


def joined(parts: Iterable[Line], separator: Span = DOT) -> Line:
    """The parts that are not empty, with `separator` between them."""
    return [span for part in parts if part for span in (separator, *part)][1:]


def restyled(line: Line, words: str) -> Line:
    return [Span(text, f"{style} {words}") for text, style in line]


def with_cursor(line: Line, is_selected: bool) -> Line:
    """A row of a list, two cells wider."""
    return restyled([_CURSOR, *line], "selected") if is_selected else [Span("  "), *line]


def blank_rows(count: int) -> list[Line]:
    return [[] for _ in range(count)]


def wrap(text: str, width: int, style: str = "text", bullet: Span | None = None) -> list[Line]:
    """`text` broken at spaces. The later rows are indented by the width of the bullet."""
    indent = cell_len(bullet.text) if bullet else 0
    room = max(2, width - indent)
    rows: list[str] = []
    for word in printable(text).split(" "):
        if rows and cell_len(rows[-1]) + 1 + cell_len(word) <= room:
            rows[-1] += " " + word
        else:
            rows.extend(chop_cells(word, room))
    margin = Span(" " * indent)
    return [[bullet if bullet and index == 0 else margin, Span(row, style)] for index, row in enumerate(rows)]


def wrap_all(texts: Iterable[str], width: int, style: str, bullet: Span) -> list[Line]:
    return [row for text in texts for row in wrap(text, width, style, bullet)]


def wrap_exactly(text: str, width: int) -> list[str]:
    """Break code at the width, and keep all its spaces."""
    return chop_cells(printable(text), max(2, width)) or [""]


def flow(items: Iterable[Line], width: int, separator: Span = DOT) -> list[Line]:
    """As many whole items on each line as fit."""
    rows: list[Line] = []
    for item in filter(None, items):
        if rows and width_of([*rows[-1], separator, *item]) <= width:
            rows[-1] += [separator, *item]
        else:
            rows.append(list(item))
    return rows


def first_rows(rows: list[Line], height: int) -> list[Line]:
    """At most `height` rows, with an ellipsis after the last if some were left out."""
    if len(rows) <= height or height <= 0:
        return rows[: max(0, height)]
    return [*rows[: height - 1], [*rows[height - 1], Span(" …", "muted")]]


def share_rows(paragraphs: list[list[Line]], height: int) -> list[list[Line]]:
    """Shorten paragraphs to `height` rows in all: each gets one row, in order, before any gets more."""
    shares = [1 if index < height else 0 for index in range(len(paragraphs))]
    for index, paragraph in enumerate(paragraphs):
        shares[index] += max(0, min(len(paragraph) - 1, height - sum(shares)))
    return [first_rows(paragraph, share) for paragraph, share in zip(paragraphs, shares)]


def window(count: int, height: int, anchor: int) -> range:
    """The `height` indices, out of `count`, around `anchor`."""
    start = max(0, min(anchor - height // 2, count - height))
    return range(start, min(count, start + height))
