"""The stack traces of the build's threads, identical ones grouped."""

from __future__ import annotations

import os
from typing import Optional

from ebwatch.base.units import plural
from ebwatch.model import Frame, Source, Stack
from ebwatch.tui.toolkit.lines import Line, Span, wrap_all
from ebwatch.tui.views.listing import Listing, Row, numbered
from ebwatch.tui.widgets.key_hints import Hint

# The stacks, the build's sources, and the pid that was asked about.
_Data = tuple[tuple[Stack, ...], tuple[Source, ...], Optional[int]]
_VISIBLE_FRAMES = 10


class StackTraces(Listing[_Data]):
    """The stacks, with those of the chosen process first."""

    HEADING = "Stack traces"
    EMPTY = "No stacks yet."
    HINTS = (Hint("y", "again"), Hint("g", "gdb"), Hint("x", "end process"), Hint("c", "copy report"))

    def rows(self, data: _Data, width: int) -> list[Row]:
        stacks, sources, pid = data
        problems = [source.detail for source in sources if source.name == "stack" and not source.available]
        lines = wrap_all([] if stacks else problems, width, "warning", Span("▲ ", "warning"))
        if stacks and pid is not None and not any(pid in stack.pids for stack in stacks):
            lines.append([Span(f"There is no stack of pid {pid}. Press y to take it, or g to try gdb.", "muted")])
        for stack in sorted(stacks, key=lambda stack: pid not in stack.pids):
            lines.append([Span(f"{plural(stack.threads, 'thread')} in pid {', '.join(map(str, stack.pids))}", "bold")])
            if stack.test_frame is not None and stack.test_frame not in stack.frames[:_VISIBLE_FRAMES]:
                lines.append([*_frame(stack.test_frame, True), Span("  (the test, further down)", "muted")])
            lines += [*(_frame(frame, frame == stack.test_frame) for frame in stack.frames), []]
        return numbered(lines[:-1] if stacks else lines)


def _frame(frame: Frame, is_test: bool) -> Line:
    place = "/".join((frame.file or "").split("/")[-3:]) + (f":{frame.line}" if frame.line else "")
    place = place or os.path.basename(frame.library or "")
    name = Span(f"{'▶' if is_test else ' '} {frame.function}", "accent bold" if is_test else "text")
    return [name, Span(f"  {place}", "muted")]
