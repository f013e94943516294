"""One line for each build, when there are several."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from ebwatch.base.units import duration, plural
from ebwatch.tui.build_order import Entry, ListOptions
from ebwatch.tui.charts import bar
from ebwatch.tui.labels import current_name, parse_time, state_label, steady_duration
from ebwatch.tui.package_lines import finished_count, stack_bar
from ebwatch.tui.toolkit.lines import Line, Span, clip_start, fit, joined, window, with_cursor
from ebwatch.tui.toolkit.panel import Panel

_COLUMNS = ("STATE", "BUILD", "HOST", "JOB", "STEP", "DONE", "FAILED", "TIME", "LEFT", "ENDED", "NOW")
_WIDE = 130
_BAR_WIDTH = 8


class BuildSelection(NamedTuple):
    """The listed builds, and the index of the selected one."""

    entries: tuple[Entry, ...]
    selected: int
    options: ListOptions
    hidden: int  # by the filter, or dismissed


class BuildList(Panel[BuildSelection]):
    """The table of builds, around the selected one."""

    HEADING = "Builds"

    _indices = range(0)

    def caption(self, data: BuildSelection, width: int, height: int) -> Line:
        return selection_caption(data)

    def rows_wanted(self, data: BuildSelection, width: int) -> int:
        return len(data.entries) if len(data.entries) > 1 else 0

    def body(self, data: BuildSelection, width: int, height: int) -> list[Line]:
        table = BuildTable(data.entries, width - 2)
        self._indices = window(len(data.entries), height, data.selected)
        return [with_cursor(table.row(data.entries[index]), index == data.selected) for index in self._indices]

    def index_at(self, y: int) -> int | None:
        return self._indices[y - 1] if 0 < y <= len(self._indices) else None


def selection_caption(selection: BuildSelection) -> Line:
    position = [Span(f"{selection.selected + 1} of {len(selection.entries)}", "muted")]
    counts = Counter(entry.build.state for entry in selection.entries)
    return joined(
        [position, *([Span(f"{count} {state}", state_label(state).style)] for state, count in counts.items())]
    )


class BuildTable:
    """The state, name, progress and time always show. Other columns are added if they have content and room."""

    def __init__(self, entries: Sequence[Entry], width: int) -> None:
        builds = [entry.build for entry in entries]
        self._is_wide = width >= _WIDE
        self._gap = Span("  " if self._is_wide else " ")
        self._count_width = max(5, *(2 * len(str(len(build.packages))) + 1 for build in builds))
        widths = {
            "STATE": max(len(build.state) for build in builds) + 2,
            "BUILD": max(6, min(max(22, width // 4), max(len(entry.title) for entry in entries))),
            "DONE": self._count_width + (_BAR_WIDTH + 1 if self._is_wide else 0),
            "TIME": 7,
        }
        hosts = {build.host or "" for build in builds}
        # For each column: the width of its content, and how much room it must leave for the column NOW.
        # A host that all builds share tells little, so it must leave more.
        optional = {
            "ENDED": (6 if any(entry.ended_at for entry in entries) else 0, 6),
            "JOB": (min(12, max(len(_job(entry)) for entry in entries)), 10),
            "HOST": (min(width // 6, max(map(len, hosts))), 8 if len(hosts) > 1 else 24),
            "STEP": (11, 36),
            "LEFT": (12 if any(build.estimate or build.run_estimate for build in builds) else 0, 36),
            "FAILED": (10 if any(build.tests.bad for build in builds) else 0, 36),
        }
        if 2 * sum(build.job is not None for build in builds) < len(builds):  # most are told apart by their hosts
            optional = {"ENDED": optional["ENDED"], "HOST": optional["HOST"], **optional}
        gap = len(self._gap.text)
        left = width - sum(room + gap for room in widths.values())
        for title, (content_width, kept_for_now) in optional.items():
            room = max(content_width, len(title) + 1)
            if content_width and left - room - gap >= kept_for_now:
                widths[title] = room
                left -= room + gap
        widths["NOW"] = max(0, left)
        self._widths = {title: widths[title] for title in _COLUMNS if title in widths}

    def titles(self, options: ListOptions) -> Line:
        cells = {title: [Span(title, "muted")] for title in self._widths}
        arrow = "▴" if options.is_reversed else "▾"
        # A column that has no room can still be sorted by.
        cells[options.column if options.column in cells else "NOW"] = [Span(options.column + arrow, "accent bold")]
        return self._line(cells)

    def row(self, entry: Entry) -> Line:
        build, seconds = entry.build, entry.seconds
        estimate = build.run_estimate if build.builds_several else build.estimate
        time = duration if entry.is_over else steady_duration
        return self._line(
            {
                "STATE": [state_label(build.state)],
                "BUILD": [Span(_title(entry, self._widths["BUILD"]), "muted" if build.leftover else "text")],
                "HOST": [Span(build.host or "", "muted")],
                "JOB": [Span(_job(entry), "muted")],
                "STEP": [Span(build.step or "")],
                "DONE": self._progress(entry),
                "FAILED": [Span(f"{build.tests.bad:,} failed" if build.tests.bad else "", "bad")],
                "TIME": [Span("" if seconds is None else time(seconds))],
                "LEFT": [Span(f"{steady_duration(estimate.seconds_left)} left" if estimate else "")],
                "ENDED": [Span(_end(entry), "muted")],
                "NOW": _now(entry, with_step="STEP" not in self._widths),
            }
        )

    def _progress(self, entry: Entry) -> Line:
        share, packages = entry.share_done, entry.build.packages
        if share is None:
            return []
        if entry.build.builds_several:
            picture, text = stack_bar(packages, _BAR_WIDTH), f"{finished_count(packages)}/{len(packages)}"
        else:
            picture, text = bar(share, _BAR_WIDTH), f"{int(share * 100)}%"
        return [*picture, Span(text.rjust(self._count_width + 1))] if self._is_wide else [Span(text)]

    def _line(self, cells: dict[str, Line]) -> Line:
        return joined((fit(cells[title], room) for title, room in self._widths.items()), self._gap)


def _title(entry: Entry, width: int) -> str:
    """A log that names no package is listed by its path, and paths differ at their ends."""
    return clip_start(entry.title, width) if entry.title == entry.build.id and "/" in entry.title else entry.title


def _job(entry: Entry) -> str:
    if len(entry.members) > 1:
        return plural(len(entry.members), "job")
    return entry.build.job.id if entry.build.job else ""


def _end(entry: Entry) -> str:
    time = parse_time(entry.ended_at)
    if time is None:
        return ""
    is_recent = time > datetime.now(time.tzinfo) - timedelta(hours=20)
    return time.strftime("%H:%M" if is_recent else "%b %d")


def _now(entry: Entry, with_step: bool) -> Line:
    build = entry.build
    silence = duration(build.silent_for or 0)
    if build.state == "pending":
        return [Span(f"queued: {build.job.reason}" if build.job and build.job.reason else "queued", "muted")]
    if build.state == "unreachable":
        heard = None if build.silent_for is None else f"last heard {silence} ago"
        return [Span(heard or build.error or "no answer", "warning")]
    texts = (
        build.title if build.title != entry.title and build.state != "succeeded" else None,
        "leftover" if build.leftover and not entry.ended_at else None,
        f"silent {silence}" if build.state in ("quiet", "stalled") else None,
        build.diagnosis.cause if build.diagnosis else build.error,
        build.step if with_step else None,
        current_name(build.current[0]) if build.current else None,
    )
    return joined([Span(text, "muted")] for text in texts if text)
