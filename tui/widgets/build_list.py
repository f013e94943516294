"""One line for each build, when there are several."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ebwatch.base.units import duration
from ebwatch.model import Build
from ebwatch.tui.charts import bar
from ebwatch.tui.labels import current_name, state_label
from ebwatch.tui.toolkit.lines import Line, Span, fit, joined, window, with_cursor
from ebwatch.tui.toolkit.panel import Panel


class BuildSelection(NamedTuple):
    """All builds, and the index of the selected one."""

    builds: tuple[Build, ...]
    selected: int


class BuildList(Panel[BuildSelection]):
    """The table of builds, around the selected one."""

    HEADING = "Builds"

    _indices = range(0)

    def caption(self, data: BuildSelection, width: int, height: int) -> Line:
        return selection_caption(data)

    def rows_wanted(self, data: BuildSelection, width: int) -> int:
        return len(data.builds) if len(data.builds) > 1 else 0

    def body(self, data: BuildSelection, width: int, height: int) -> list[Line]:
        table = BuildTable(data.builds, width - 2)
        self._indices = window(len(data.builds), height, data.selected)
        return [with_cursor(table.row(data.builds[index]), index == data.selected) for index in self._indices]

    def index_at(self, y: int) -> int | None:
        return self._indices[y - 1] if 0 < y <= len(self._indices) else None


def selection_caption(selection: BuildSelection) -> Line:
    position = [Span(f"{selection.selected + 1} of {len(selection.builds)}", "muted")]
    counts = Counter(build.state for build in selection.builds)
    return joined(
        [position, *([Span(f"{count} {state}", state_label(state).style)] for state, count in counts.items())]
    )


class BuildTable:
    """Columns are added as the width allows."""

    def __init__(self, builds: Sequence[Build], width: int) -> None:
        progress_width = 15 if width >= 140 else 10
        widths = {
            "STATE": 13,
            "BUILD": max(5, min(width * 3 // 10, max(len(build.title) for build in builds))),
            "HOST": max(4, min(width // 5, max(len(build.host or "") for build in builds))),
            "STEP": 11 if width >= 100 else 0,
            "PROGRESS": progress_width if width >= 110 else 0,
            "FAILED": 10 if width >= 140 else 0,
            "ELAPSED": 7 if width >= 140 else 0,
            "LEFT": 12 if width >= 140 else 0,
        }
        self._widths = {title: room for title, room in widths.items() if room}
        self._widths["NOW"] = max(0, width - sum(room + 2 for room in self._widths.values()))

    def titles(self) -> Line:
        return self._line({title: [Span(title, "muted")] for title in self._widths})

    def row(self, build: Build) -> Line:
        progress = build.progress or build.extensions
        share = min(1, progress.done / progress.total) if progress and progress.total else None
        bar_width = self._widths.get("PROGRESS", 15) - 5
        return self._line(
            {
                "STATE": [state_label(build.state)],
                "BUILD": [Span(build.title, "muted" if build.leftover else "text")],
                "HOST": [Span(build.host or "", "muted")],
                "STEP": [Span(build.step or "")],
                "PROGRESS": [] if share is None else [*bar(share, bar_width), Span(f"{int(share * 100):4}%")],
                "FAILED": [Span(f"{build.tests.bad:,} failed" if build.tests.bad else "", "bad")],
                "ELAPSED": [Span("" if build.elapsed is None else duration(build.elapsed))],
                "LEFT": [Span(f"{duration(build.estimate.seconds_left)} left" if build.estimate else "")],
                "NOW": _now(build, with_step="STEP" not in self._widths),
            }
        )

    def _line(self, cells: dict[str, Line]) -> Line:
        return joined((fit(cells[title], room) for title, room in self._widths.items()), Span("  "))


def _now(build: Build, with_step: bool) -> Line:
    silence = duration(build.silent_for or 0)
    if build.state == "pending":
        return [Span(f"queued: {build.job.reason}" if build.job and build.job.reason else "queued", "muted")]
    if build.state == "unreachable":
        heard = None if build.silent_for is None else f"last heard {silence} ago"
        return [Span(heard or build.error or "no answer", "warning")]
    texts = (
        "leftover" if build.leftover else None,
        f"silent {silence}" if build.state in ("quiet", "stalled") else None,
        build.diagnosis.cause if build.diagnosis else build.error,
        build.step if with_step else None,
        current_name(build.current[0]) if build.current else None,
    )
    return joined([Span(text, "muted")] for text in texts if text)
