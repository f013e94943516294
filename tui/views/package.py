"""One package of a run: its error, steps, resources and some lines of its log."""

from __future__ import annotations

from dataclasses import replace
from typing import Optional

from ebwatch.base.units import duration
from ebwatch.interface import LogPage
from ebwatch.model import Build, Package
from ebwatch.tui.labels import local_time, steady_duration
from ebwatch.tui.package_lines import package_state, usage_facts
from ebwatch.tui.toolkit.lines import Line, Span, flow, joined, wrap
from ebwatch.tui.views.listing import Listing, Row, numbered, section
from ebwatch.tui.widgets.key_hints import Hint
from ebwatch.tui.widgets.step_chart import step_rows

_OUTPUT_LINES = 12
# The page is None until it has been read.
_Data = tuple[Build, Optional[Package], Optional[LogPage]]


class PackageDetails(Listing[_Data]):
    """What is known of one package, in sections."""

    HEADING = "Package"
    EMPTY = "This package is no longer in the plan."
    HINTS = (Hint("enter", "whole log"), Hint("↑↓", "scroll"))

    def rows(self, data: _Data, width: int) -> list[Row]:
        build, package, page = data
        if package is None:
            return []
        facts = ([Span(f"{label} ", "muted"), Span(value)] for label, value in _times(package) + usage_facts(package))
        needed_by = [one.name for one in build.packages if package.name in one.needs]
        lines = [joined([[package_state(package, build)], [Span(package.name, "bold")]]), *flow(facts, width)]
        for label, names in (("held up by", [package.held_up_by]), ("needs", package.needs), ("needed by", needed_by)):
            if text := ", ".join(filter(None, names)):
                lines += wrap(text, width, "text", Span(f"{label} ", "muted"))
        lines.append([])
        lines += section("Error", wrap(package.error, width, "bad bold") if package.error else [])
        lines += section("Steps", _steps(build, package, width))
        lines += section("Log", _log(build, package, page, width))
        return numbered(lines[:-1])


def _times(package: Package) -> list[tuple[str, str]]:
    times = []
    if package.started:
        times.append(("started", local_time(package.started, "%b %d %H:%M")))
    if package.seconds is not None and package.state == "running":
        times.append(("elapsed", steady_duration(package.seconds)))
    elif package.seconds is not None:
        times.append(("took", duration(package.seconds)))
    if package.usual is not None:
        times.append(("usually", duration(package.usual)))
    return times


def _steps(build: Build, package: Package, width: int) -> list[Line]:
    """Steps that took no time share a line, so that the log stays in sight."""
    state = build.state if package.state == "running" and not build.ended else package.state
    if state in ("blocked", "skipped"):
        state = "unknown"
    brief = [
        step
        for step in package.steps
        if step.seconds is not None and step.seconds < 1 and (step.name != package.step or state == "succeeded")
    ]
    longer = tuple(step for step in package.steps if step not in brief)
    lines = wrap(", ".join(step.name for step in brief), width, "muted", Span("✓ under 1s: ", "good")) if brief else []
    return lines + step_rows(replace(build, steps=longer, step=package.step, state=state), width)


def _log(build: Build, package: Package, page: LogPage | None, width: int) -> list[Line]:
    lines = wrap(package.log, width, "muted") if package.log else []
    if package.state == "running" and package.name == build.easyconfig:
        texts = build.output[-_OUTPUT_LINES:]
    elif not package.log:
        return [[Span("No log of this package is known.", "muted")]]
    elif page is None:
        return [*lines, [Span("Reading…", "muted")]]
    else:
        texts = tuple(line.text for line in page.lines)
        lines += wrap(page.problem, width, "warning") if page.problem else []
    return lines + [[Span("│ ", "border"), Span(text)] for text in texts]
