"""What to do when there is no build to show."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.model import Snapshot
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span, blank_rows, wrap

_TEXT_WIDTH = 68
_SUGGESTIONS = (
    ("eb --trace NAME.eb", "start a build in another terminal"),
    ("ebwatch '/tmp/eb-*'", "name a log, a directory or a glob"),
    ("ebwatch doctor", "learn what can be seen on this node"),
    ("ebwatch demo", "watch a small build hang"),
)


class NoBuild(NamedTuple):
    """What is known while there is no build."""

    snapshot: Snapshot | None  # None until the first search for builds has ended
    owns_build: bool  # ebwatch has started one itself


class EmptyState(Canvas[NoBuild]):
    """Says why there is no build, and how to get one."""

    def draw(self, data: NoBuild, width: int, height: int) -> list[Line]:
        text_width = min(_TEXT_WIDTH, width - 2)
        rows = [[Span("ebwatch", "accent bold")], [], *_explanation(data, text_width)]
        margin = Span(" " * ((width - text_width) // 2))
        return blank_rows((height - len(rows)) // 2) + [[margin, *row] for row in rows]


def _explanation(data: NoBuild, width: int) -> list[Line]:
    notes = data.snapshot.notes if data.snapshot else ()
    note_rows = [row for note in notes for row in (*wrap(note, width, "warning", Span("▲ ", "warning")), [])]
    if data.snapshot and data.snapshot.builds:
        return [[Span("All builds are dismissed. Press u to bring them back.", "bold")], [], *note_rows]
    if data.owns_build:
        return [[Span("The build is starting…", "bold")], [], *note_rows]
    if data.snapshot is None or data.snapshot.awaited:
        return [[Span("Looking for builds…", "muted")]]
    return [
        [Span("No permission to see the build." if data.snapshot.is_denied else "No build found yet.", "bold")],
        [Span("Waiting: a build that starts will appear here.", "muted")],
        [],
        *note_rows,
        *([Span(f"{command:22}", "accent"), Span(effect, "muted")] for command, effect in _SUGGESTIONS),
    ]
