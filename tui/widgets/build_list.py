"""One line for each build, when there are several."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.model import Build
from ebwatch.tui.labels import place, state_label
from ebwatch.tui.lines import Line, Span, fit, joined, restyled, spread, window
from ebwatch.tui.widgets.panel import Panel
from ebwatch.units import duration

_STATE_WIDTH = 14


class Choice(NamedTuple):
    builds: tuple[Build, ...]
    selected: int


class BuildList(Panel[Choice]):
    HEADING = "Builds"

    def caption(self, subject: Choice, width: int, height: int) -> Line:
        return [Span(f"{subject.selected + 1} of {len(subject.builds)}", "muted")]

    def rows_wanted(self, subject: Choice, width: int) -> int:
        return len(subject.builds) if len(subject.builds) > 1 else 0

    def body(self, subject: Choice, width: int, height: int) -> list[Line]:
        title_width = min(width * 2 // 5, max(len(build.title) for build in subject.builds))
        return [
            _row(subject.builds[index], index == subject.selected, title_width, width)
            for index in window(len(subject.builds), height, subject.selected)
        ]


def _row(build: Build, selected: bool, title_width: int, width: int) -> Line:
    position = (build.step, place(build.current[0]) if build.current else None)
    left = [
        Span("▶ " if selected else "  ", "accent"),
        *fit([state_label(build.state)], _STATE_WIDTH),
        *fit([Span(build.title, "bold" if selected else "muted" if build.leftover else "text")], title_width),
        Span("  "),
        *joined([Span(text, "muted")] for text in position if text),
    ]
    row = spread(left, [Span(_remark(build), "muted")], width)
    return restyled(row, "raised") if selected else row


def _remark(build: Build) -> str:
    if build.leftover:
        return "leftover"
    if build.state in ("quiet", "stalled") and build.silent_for is not None:
        return f"silent {duration(build.silent_for)}"
    return build.host or ""
