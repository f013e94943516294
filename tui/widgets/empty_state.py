"""What to do when there is no build to show."""

from __future__ import annotations

from typing import Optional

from ebwatch.model import Snapshot
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span, wrap

_TEXT_WIDTH = 68
_SIGNS_OF_DENIAL = ("Permission denied", "belongs to")
_WAYS_IN = (
    ("eb --trace NAME.eb", "start a build in another terminal"),
    ("ebwatch '/tmp/eb-*'", "name a log, a directory or a glob"),
    ("ebwatch doctor", "learn what can be seen on this node"),
    ("ebwatch demo", "watch a small build hang"),
)


class EmptyState(Canvas[Optional[Snapshot]]):
    """Its data is None until the first look at the machine has ended."""

    def draw(self, data: Snapshot | None, width: int, height: int) -> list[Line]:
        text_width = min(_TEXT_WIDTH, width - 2)
        rows: list[Line] = [[Span("ebwatch", "accent bold")], []]
        if data is None or data.awaited:
            rows.append([Span("Looking for builds…", "muted")])
        else:
            denied = any(sign in note for note in data.notes for sign in _SIGNS_OF_DENIAL)
            title = "No permission to see the build." if denied else "No build found yet."
            rows += [[Span(title, "bold")], [Span("Waiting: a build that starts will appear here.", "muted")], []]
            for note in data.notes:
                rows += [*wrap(note, text_width, "warning", Span("▲ ", "warning")), []]
            rows += [[Span(f"{command:22}", "accent"), Span(effect, "muted")] for command, effect in _WAYS_IN]
        margin = Span(" " * ((width - text_width) // 2))
        above: list[Line] = [[]] * ((height - len(rows)) // 2)
        return above + [[margin, *row] for row in rows]
