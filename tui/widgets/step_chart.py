"""The steps as a timeline, one on each row."""

from __future__ import annotations

from ebwatch.base.units import duration
from ebwatch.model import Build, Step
from ebwatch.tui.labels import step_mark
from ebwatch.tui.toolkit.lines import Line, Span, fit, window
from ebwatch.tui.toolkit.panel import Panel


class StepChart(Panel[Build]):
    """The rows of the timeline around the current step."""

    HEADING = "Steps"
    READS = ("steps", "step", "state", "gone")

    def caption(self, data: Build, width: int, height: int) -> Line:
        return [Span("took / usually", "muted")] if any(step.usual is not None for step in data.steps) else []

    def rows_wanted(self, data: Build, width: int) -> int:
        return len(data.steps)

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        rows = step_rows(data, width)
        now = next((index for index, step in enumerate(data.steps) if step.name == data.step), len(rows))
        return [rows[index] for index in window(len(rows), height, now)]


def _expected_seconds(build: Build, step: Step) -> float:
    if step.seconds is not None and step.name != build.step:
        return step.seconds
    return max(step.seconds or 0, step.usual or 0)


def step_rows(build: Build, width: int) -> list[Line]:
    """Each bar starts where the last one ended. Dots show what is usually still to come."""
    lengths = [_expected_seconds(build, step) for step in build.steps]
    room = max(1, width - 32)
    scale = room / (sum(lengths) or 1)
    rows, begun = [], 0.0
    for step, length in zip(build.steps, lengths):
        mark = step_mark(build, step)
        start = min(room - 1, int(begun * scale))
        done = 0 if step.seconds is None else max(1, min(room - start, round(step.seconds * scale)))
        ahead = max(0, min(room - start, round(length * scale)) - done)
        begun += length
        took = "" if step.seconds is None else duration(step.seconds)
        rows.append(
            [
                *fit([mark, Span(f" {step.name}", "bold" if step.name == build.step else "text")], 14),
                *fit([Span(" " * start), Span("■" * done, mark.style), Span("·" * ahead, "muted")], room),
                Span(f"{took:>8}"),
                Span("" if step.usual is None else f" / {duration(step.usual)}", "muted"),
            ]
        )
    return rows
