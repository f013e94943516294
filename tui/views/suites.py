"""The test suites, sortable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Callable

from ebwatch.base.units import duration
from ebwatch.model import Build, Suite, SuiteState
from ebwatch.render.suite_times import retries, slowest
from ebwatch.tui.toolkit.lines import Line, Span, fit
from ebwatch.tui.views.listing import Listing, Row, footer_of
from ebwatch.tui.widgets.key_hints import Hint

_STATES: dict[SuiteState, Span] = {
    "running": Span("▸ running", "accent"),
    "failed": Span("✗ failed", "bad"),
    "passed": Span("✓ passed", "good"),
}
_ORDERS: dict[str, Callable[[Suite], Any]] = {
    "STATE": lambda suite: (suite.state != "running", suite.state != "failed"),
    "SUITE": lambda suite: suite.name,
    "PASS": lambda suite: -suite.tests.passed,
    "FAIL": lambda suite: -suite.tests.bad,
    "SKIP": lambda suite: -suite.tests.skipped,
    "TIME": lambda suite: -(suite.seconds or 0),
    "RETRY": lambda suite: -(suite.retry_seconds or 0),
}
_NUMBERS = {"PASS": 7, "FAIL": 6, "SKIP": 7, "TIME": 9, "RETRY": 9, "USUAL": 9}
_STATE_WIDTH = 11
_LABEL_WIDTH = 9
_WIDE = 96  # room for long names beside all columns


class Suites(Listing[Build]):
    """One row for each test suite."""

    HEADING = "Suites"
    EMPTY = "No test suite has been seen. Suites appear here once the test step runs them."
    HINTS = (Hint("s", "sort"), Hint("S", "reverse"), Hint("C", "copy rerun"), Hint("W", "save it"))
    READS = ("suites", "current", "retry_seconds")

    _order = "STATE"
    _reversed = False
    _numbers: Mapping[str, int] = _NUMBERS  # the columns that are shown
    _times: Sequence[Line] = ()

    def sort(self, reverse: bool) -> None:
        if not reverse:
            columns = [name for name in _ORDERS if name in ("STATE", "SUITE", self._order, *self._numbers)]
            self._order = columns[(columns.index(self._order) + 1) % len(columns)]
        self._reversed = reverse and not self._reversed
        self._cursor, self._selected_key = 0, None

    def suites(self) -> Sequence[str] | None:
        return None if self.cursor_key is None else [str(self.cursor_key)]

    def rows(self, data: Build, width: int) -> list[Row]:
        self._numbers = _number_columns(data.suites, width)
        facts = (("slowest", slowest(data.suites, width - _LABEL_WIDTH)), ("retries", retries(data.suites)))
        self._times = [[Span(f"  {label:<{_LABEL_WIDTH}}", "muted"), Span(text)] for label, text in facts if text]
        room = width - _STATE_WIDTH - sum(self._numbers.values())
        self._name_width = min(room, max([12, *(len(suite.name) + 1 for suite in data.suites)]))
        self._has_remarks = room - self._name_width > 8
        running = {current.suite: current.test for current in data.current}
        ordered = sorted(data.suites, key=_ORDERS[self._order], reverse=self._reversed)
        return [Row(suite.name, partial(self._line, suite, running.get(suite.name))) for suite in ordered]

    def footer(self, width: int) -> list[Line]:
        return footer_of(list(self._times), width, len(self._times)) if self._times else []

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        lines = super().body(data, width, height)
        if not data.suites and data.retry_seconds:  # ctest, for one, retries tests that are in no suite
            lines += [[], [Span(f"  {duration(data.retry_seconds)} lost to retries.")]]
        return lines

    def titles(self, width: int) -> Line:
        arrow = "▴" if self._reversed else "▾"

        def title(name: str, room: int) -> Span:
            text = name + arrow if name == self._order else name
            style = "accent bold" if name == self._order else "muted"
            return Span(text.rjust(room) if name in _NUMBERS else text.ljust(room), style)

        widths = {"STATE": _STATE_WIDTH, "SUITE": self._name_width, **self._numbers}
        return [title(name, room) for name, room in widths.items()]

    def _line(self, suite: Suite, test: str | None) -> Line:
        tests = suite.tests
        cells = {
            "PASS": Span(f"{tests.passed:,}"),
            "FAIL": Span(f"{tests.bad:,}", "bad bold" if tests.bad else "muted"),
            "SKIP": Span(f"{tests.skipped:,}", "muted"),
            "TIME": Span(_time(suite.seconds)),
            "RETRY": Span(_time(suite.retry_seconds or None), "warning"),
            "USUAL": Span(_time(suite.usual), "muted"),
        }
        state = Span(f"✗ {suite.signal}", "bad") if suite.signal else _STATES.get(suite.state, Span(suite.state))
        partial_counts = "partial counts" if tests.partial else ""
        remark = test or partial_counts
        return [
            *fit([state], _STATE_WIDTH),
            *fit([Span(suite.name)], self._name_width),
            *(Span(cells[name].text.rjust(room), cells[name].style) for name, room in self._numbers.items()),
            Span(f"  {remark}" if self._has_remarks else "", "muted"),
        ]


def _number_columns(suites: Sequence[Suite], width: int) -> dict[str, int]:
    """An empty column is left out, so that the name of the running test has more room."""
    columns = dict(_NUMBERS)
    if all(suite.usual is None for suite in suites):
        del columns["USUAL"]
    if not any(suite.retry_seconds for suite in suites):
        del columns["RETRY"]
    elif width < _WIDE:
        del columns["SKIP"]
    return columns


def _time(seconds: float | None) -> str:
    return "" if seconds is None else duration(seconds)
