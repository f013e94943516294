"""The steps as a timeline on one line."""

from __future__ import annotations

from ebwatch.base.units import plural
from ebwatch.model import Build, Step
from ebwatch.render.phrases import timing
from ebwatch.tui.labels import step_mark
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span, joined, width_of

_LINK = Span(" ─ ", "border")


class StepLine(Canvas[Build]):
    """As many steps as fit on one line."""

    READS = ("steps", "step", "state", "gone")

    def rows_wanted(self, data: Build, width: int) -> int:
        return min(1, len(data.steps))

    def draw(self, data: Build, width: int, height: int) -> list[Line]:
        steps = data.steps
        shown = {index: _step_label(data, step) for index, step in enumerate(steps)}
        # The shortest steps are left out first, and the current one is always shown.
        spare = sorted(shown, key=lambda index: (steps[index].name == data.step, steps[index].seconds or 0))
        line = joined(shown.values(), _LINK)
        while width_of(line) > width - 2 and len(shown) > 1:
            del shown[spare.pop(0)]
            line = joined([[Span(plural(len(steps) - len(shown), "more step"), "muted")], *shown.values()], _LINK)
        return [[Span(" "), *line]]


def _step_label(build: Build, step: Step) -> Line:
    name = Span(f" {step.name}", "bold" if step.name == build.step else "text")
    timed = (step.seconds or 0) >= 1 or (step.usual or 0) >= 1
    return [step_mark(build, step), name, Span(f" {timing(step)}" if timed else "", "muted")]
