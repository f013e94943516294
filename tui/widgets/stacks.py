"""The stacks of the build's threads, identical ones grouped."""

from __future__ import annotations

from ebwatch.model import Build
from ebwatch.tui.lines import Line, Span
from ebwatch.tui.widgets.panel import Panel
from ebwatch.units import plural

_FEWEST_FRAMES = 4


class StacksPanel(Panel[Build]):
    HEADING = "Stacks"

    def body(self, subject: Build, width: int, height: int) -> list[Line]:
        if not subject.stacks:
            note = next((note for note in subject.notes if "stack" in note), "No stacks yet.")
            return [[Span(note, "muted")]]
        room = max(_FEWEST_FRAMES, height // len(subject.stacks) - 1)
        lines: list[Line] = []
        for stack in subject.stacks:
            lines.append([Span(f"{plural(stack.threads, 'thread')} in pid {', '.join(map(str, stack.pids))}", "bold")])
            frames = list(stack.frames[:room])
            if stack.test_frame is not None and stack.test_frame not in frames:
                frames[-1] = stack.test_frame
            for frame in frames:
                is_test = frame == stack.test_frame
                place = "/".join((frame.file or "").split("/")[-3:]) + (f":{frame.line}" if frame.line else "")
                name = Span(f"{'▶' if is_test else ' '} {frame.function}", "accent bold" if is_test else "text")
                lines.append([name, Span(f"  {place}", "muted")])
        return lines
