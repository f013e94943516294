"""Failures that share a signature. A group unfolds to its excerpt and advice."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ebwatch.model import Build, FailureGroup
from ebwatch.render.failure import place
from ebwatch.tui.failure_card import CARD_FIELDS, card_rows
from ebwatch.tui.labels import ADVICE
from ebwatch.tui.toolkit.canvas import UNLIMITED_ROWS
from ebwatch.tui.toolkit.lines import Line, Span, fit, wrap, wrap_all, wrap_exactly
from ebwatch.tui.views.listing import Listing, Row, numbered
from ebwatch.tui.widgets.key_hints import Hint


class Failures(Listing[Build]):
    """One row for each group of failed tests, or else why the build failed."""

    HEADING = "Failures"
    EMPTY = "No test has failed."
    HINTS = (Hint("enter", "excerpt"), Hint("C", "copy rerun"), Hint("W", "save it"), Hint("c", "copy report"))
    READS = ("failure_groups", "reruns", *CARD_FIELDS)

    _open: frozenset[Hashable] = frozenset()
    _groups: Sequence[FailureGroup] = ()  # of each row

    def unfold(self, wanted: bool | None) -> None:
        if self._groups:
            group = self._groups[self._cursor].example
            opening = group not in self._open if wanted is None else wanted
            self._open = self._open | {group} if opening else self._open - {group}
            self._selected_key = (group, 0)
            if opening:
                self._top = self._cursor  # as much of the excerpt as fits

    def suites(self) -> Sequence[str] | None:
        return self._groups[self._cursor].suites if self._groups else None

    def rows(self, data: Build, width: int) -> list[Row]:
        if data.error and not data.failure_groups:
            self._groups = ()
            return numbered([*wrap(place(data), width, "bad bold"), *card_rows(data, width, UNLIMITED_ROWS)])
        cause_width = min(20, max((len(group.example.cause) for group in data.failure_groups), default=0))
        rows, groups = [], []
        for group in data.failure_groups:
            example = group.example
            lines = [
                [
                    Span("▾" if example in self._open else "▸", "accent"),
                    Span(f"{group.count:>5,}× ", "bad bold"),
                    *fit([Span(example.cause, "warning")], cause_width),
                    Span(f"  {example.message}"),
                    Span(f"  {', '.join(group.suites)}", "muted"),
                ]
            ]
            if example in self._open:
                lines += [[Span("  "), *line] for line in _details(group, data, width - 2)]
            rows += [Row((example, index), line) for index, line in enumerate(lines)]
            groups += [group] * len(lines)
        self._groups = groups
        return rows


def _details(group: FailureGroup, build: Build, width: int) -> list[Line]:
    example = group.example
    lines = wrap(" › ".join(filter(None, (example.suite, example.test))), width, "bold", Span("in ", "muted"))
    for text in group.excerpt or (example.message,):
        lines += [[Span("│ ", "border"), Span(piece)] for piece in wrap_exactly(text, width - 2)]
    if len(group.suites) > 1:
        lines += wrap(", ".join(group.suites), width, "text", Span("suites ", "muted"))
    lines += wrap_all(group.advice, width, "accent", ADVICE)
    commands = [rerun.command for rerun in build.reruns if rerun.suite == example.suite]
    return [*lines, *wrap_all(commands, width, "muted", Span("$ ", "accent")), []]
