"""Groups of similar failures. A group unfolds to its excerpt and advice."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ebwatch.model import Build, Failure, FailureGroup
from ebwatch.render.advice import is_for_pasting
from ebwatch.render.failed_tests import full_name, history_tally
from ebwatch.render.failure import place
from ebwatch.tui.failure_card import CARD_FIELDS, card_rows
from ebwatch.tui.labels import ADVICE
from ebwatch.tui.toolkit.canvas import UNLIMITED_ROWS
from ebwatch.tui.toolkit.lines import Line, Span, fit, wrap, wrap_all, wrap_exactly
from ebwatch.tui.views.listing import Listing, Row, numbered
from ebwatch.tui.widgets.key_hints import Hint

_MARKS = {False: Span("new", "bad bold"), True: Span("seen", "muted"), None: Span("?", "muted")}
_MARK_WIDTH = 5


class Failures(Listing[Build]):
    """One row for each group of failed tests, or else why the build failed."""

    HEADING = "Failures"
    EMPTY = "No test has failed."
    HINTS = (Hint("enter", "excerpt"), Hint("C", "copy rerun"), Hint("W", "save it"), Hint("c", "copy report"))
    READS = ("failures", "failure_groups", "reruns", *CARD_FIELDS)

    _open: frozenset[Hashable] = frozenset()
    _groups: Sequence[FailureGroup] = ()  # of each row

    def unfold(self, wanted: bool | None) -> None:
        if self._groups:
            group = _identity(self._groups[self._cursor])
            opening = group not in self._open if wanted is None else wanted
            self._open = self._open | {group} if opening else self._open - {group}
            self._selected_key = (group, 0)
            if opening:
                self._top = self._cursor  # as much of the excerpt as fits

    def suites(self) -> Sequence[str] | None:
        if not self._groups:
            return None
        group = self._groups[self._cursor]
        return group.suites or [group.example.id or ""]  # a runner without suites has a rerun for each test

    def caption(self, data: Build, width: int, height: int) -> Line:
        position = super().caption(data, width, height)
        if not data.failures:
            return position
        tally = history_tally(data.failures) or "no history to tell which are new"
        return [Span(tally + (" · " if position else ""), "muted"), *position]

    def rows(self, data: Build, width: int) -> list[Row]:
        if data.error and not data.failure_groups:
            self._groups = ()
            return numbered([*wrap(place(data), width, "bad bold"), *card_rows(data, width, UNLIMITED_ROWS)])
        members: dict[int | None, list[Failure]] = {}
        for failure in data.failures:
            members.setdefault(failure.group, []).append(failure)
        groups = [(group, members.get(index, [])) for index, group in enumerate(data.failure_groups)]
        # Groups with a new failure come first.
        groups.sort(key=lambda pair: not any(failure.seen_before is False for failure in pair[1]))
        has_marks = any(failure.seen_before is not None for failure in data.failures)
        mark_width = max((len(_mark(failures).text) + 1 for _, failures in groups), default=0) if has_marks else 0
        cause_width = min(20, max((len(group.example.cause) for group, _ in groups), default=0))
        rows, self._groups = [], []
        for group, failures in groups:
            identity = _identity(group)
            is_open = identity in self._open
            lines = [_group_line(group, is_open, fit([_mark(failures)], mark_width), cause_width)]
            if is_open:
                details = [*_details(group, data, width - 2), *_test_lines(failures, has_marks), []]
                lines += [[Span("  "), *line] for line in details]
            rows += [Row((identity, number), line) for number, line in enumerate(lines)]
            self._groups += [group] * len(lines)
        return rows


def _group_line(group: FailureGroup, is_open: bool, mark: Line, cause_width: int) -> Line:
    return [
        Span("▾" if is_open else "▸", "accent"),
        Span(f"{group.count:>5,}× ", "bad bold"),
        *mark,
        *fit([Span(group.example.cause, "warning")], cause_width),
        Span(f"  {group.example.message}"),
        Span(f"  {', '.join(group.suites)}", "muted"),
    ]


def _identity(group: FailureGroup) -> Hashable:
    """It stays the same when the group moves, or when the history is read."""
    example = group.example
    return example.suite, example.test, example.id, example.cause, example.message


def _mark(failures: Sequence[Failure]) -> Span:
    """The mark of a whole group."""
    answers = [failure.seen_before for failure in failures]
    if len(set(answers)) == 1:
        return _MARKS[answers[0]]
    return Span(f"{answers.count(False):,} new", "bad bold") if False in answers else _MARKS[None]


def _test_lines(failures: Sequence[Failure], has_marks: bool) -> list[Line]:
    """The new ones first. A single test is named above its excerpt already."""
    if len(failures) < 2:
        return []
    return [
        [*(fit([_MARKS[one.seen_before]], _MARK_WIDTH) if has_marks else [Span("· ", "muted")]), Span(full_name(one))]
        for one in sorted(failures, key=lambda one: one.seen_before is not False)
    ]


def _details(group: FailureGroup, build: Build, width: int) -> list[Line]:
    example = group.example
    lines = wrap(" › ".join(filter(None, (example.suite, example.test))), width, "bold", Span("in ", "muted"))
    for text in group.excerpt or (example.message,):
        lines += [[Span("│ ", "border"), Span(piece)] for piece in wrap_exactly(text, width - 2)]
    if len(group.suites) > 1:
        lines += wrap(", ".join(group.suites), width, "text", Span("suites ", "muted"))
    lines += wrap_all(group.advice, width, "accent", ADVICE)
    is_advised = any(map(is_for_pasting, group.advice))
    commands = [rerun.command for rerun in build.reruns if rerun.suite == example.suite and not is_advised]
    return [*lines, *wrap_all(commands, width, "muted", Span("$ ", "accent"))]
