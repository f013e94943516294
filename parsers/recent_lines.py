"""The last lines of some output, whether they arrived one by one or in blocks."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

KEPT = 40
_LARGE_BLOCK = 32 * 1024


class RecentLines:
    """Keeps small blocks whole, and splits them only when lines are asked for. Empty lines do not count."""

    def __init__(self) -> None:
        self._blocks: deque[str] = deque(maxlen=KEPT)

    def add_line(self, line: str) -> None:
        self._blocks.append(line)

    def add_block(self, text: str) -> None:
        if len(text) > _LARGE_BLOCK:
            self._blocks.extend(last_lines(text, KEPT))
        elif text.lstrip("\n"):
            self._blocks.append(text)

    def last(self, count: int = KEPT) -> list[str]:
        """Oldest first."""
        lines = chain.from_iterable(map(_backwards, reversed(self._blocks)))
        return list(islice(lines, min(count, KEPT)))[::-1]


def last_lines(text: str, count: int) -> list[str]:
    """Oldest first. Unlike `rsplit`, it does not copy the rest of the text."""
    return list(islice(_backwards(text), count))[::-1]


def _backwards(text: str) -> Iterator[str]:
    end = len(text)
    while end > 0:
        start = text.rfind("\n", 0, end) + 1
        if start < end:
            yield text[start:end]
        end = start - 1
