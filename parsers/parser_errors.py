"""Keep a bug in a parser from costing more than the work at hand."""

from __future__ import annotations

from ebwatch.base.sanitize import safe


class ParserErrors:
    """Shared by all parsers of one log. Only the first is kept, since a bug tends to recur on every line."""

    def __init__(self) -> None:
        self.first: str | None = None

    def add(self, error: Exception, cost: str) -> None:
        self.first = self.first or f"A parser bug ({type(error).__name__}) cost {safe(cost, 140)}"
