"""Which build this is, its state, and where it stands."""

from __future__ import annotations

from ebwatch.model import Build
from ebwatch.tui.labels import share, state_label
from ebwatch.tui.lines import Line, Span, flow, joined, restyled, spread
from ebwatch.tui.widgets.canvas import Canvas
from ebwatch.units import duration


class BuildHeader(Canvas[Build]):
    def draw(self, subject: Build, width: int, height: int) -> list[Line]:
        rows = [_title_bar(subject, width), *([Span(" "), *row] for row in flow(_facts(subject), width - 2))]
        if subject.command:
            rows.append([Span(" $ ", "accent"), Span(subject.command, "muted")])
        return rows


def _title_bar(build: Build, width: int) -> Line:
    state = state_label(build.state)
    badge = Span(f" {state.text} ", f"{state.style} reverse")
    where = [[Span(text, "muted")] for text in (build.host, build.pid and f"pid {build.pid}") if text]
    rest = spread([Span(" "), Span(build.title, "bold")], joined(where), width - len(badge.text) - 1)
    return [badge, *restyled([*rest, Span(" ")], "raised")]


def _facts(build: Build) -> list[Line]:
    facts = []
    if build.step:
        facts.append(_fact("step", build.step, "accent bold"))
    if build.silent_for is not None and not build.ended:
        style = state_label(build.state).style if build.state in ("quiet", "stalled") else "text"
        facts.append(_fact("silent for", duration(build.silent_for), style))
    if build.easyconfigs and build.easyconfigs.total != 1:
        facts.append(_fact("easyconfig", share(build.easyconfigs)))
    if build.extensions:
        names = f" ({', '.join(build.running_extensions)})" if build.running_extensions else ""
        facts.append(_fact("extension", share(build.extensions) + names))
    if build.elapsed is not None:
        facts.append(_fact("elapsed", duration(build.elapsed)))
    if build.job:
        left = "" if build.job.time_left is None else f", {duration(build.job.time_left)} left"
        facts.append(_fact("job", build.job.id + left))
    if build.log_only:
        facts.append([Span("judged from the log alone", "warning")])
    if build.leftover:
        facts.append([Span("ended before ebwatch started", "muted")])
    if build.loading is not None:
        facts.append([Span(f"loading logs {int(build.loading * 100)}%", "warning")])
    return facts


def _fact(label: str, value: str, style: str = "text") -> Line:
    return [Span(f"{label} ", "muted"), Span(value, style)]
