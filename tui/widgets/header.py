"""Which build this is, its state, and where it stands."""

from __future__ import annotations

from ebwatch.base.shell import main_part
from ebwatch.base.units import duration
from ebwatch.model import Build
from ebwatch.tui.labels import done_of_total, local_time, state_label
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.lines import Line, Span, flow, joined, restyled, spread


class BuildHeader(Canvas[Build]):
    """A title bar, the main facts, and the running command."""

    def draw(self, data: Build, width: int, height: int) -> list[Line]:
        rows = [_title_bar(data, width), *([Span(" "), *row] for row in flow(_facts(data), width - 2))]
        if data.command:
            rows.append([Span(" $ ", "accent"), Span(main_part(data.command), "muted")])
        return rows


def _title_bar(build: Build, width: int) -> Line:
    state = state_label(build.state)
    badge = Span(f" {state.text} ", f"{state.style} reverse")
    pid = f"pid {build.pid}" if build.pid else None
    where = [[Span(text, "muted")] for text in (build.host, pid) if text]
    rest = spread([Span(" "), Span(build.title, "bold")], joined(where), width - len(badge.text) - 1)
    return [badge, *restyled([*rest, Span(" ")], "raised")]


def _facts(build: Build) -> list[Line]:
    facts = []
    if build.step:
        facts.append(_fact("step", build.step, "accent bold"))
    if build.state == "unreachable" and build.silent_for is not None:
        facts.append(_fact("last heard", f"{duration(build.silent_for)} ago", "warning bold"))
        if build.processes or build.output:
            facts[-1].append(Span(" (shown as it was then)", "warning"))
    elif build.silent_for is not None and not build.ended:
        style = state_label(build.state).style if build.state in ("quiet", "stalled") else "text"
        facts.append(_fact("silent for", duration(build.silent_for), style))
        if build.stall_after:
            facts[-1].append(Span(f" (limit {duration(build.stall_after)})", "muted"))
    if build.job and build.job.reason:
        facts.append(_fact("waiting for" if build.state == "pending" else "reason", build.job.reason, "bold"))
    if build.log_only and build.state not in ("pending", "unreachable"):
        facts.append([Span("judged from the log alone", "warning")])
    if build.easyconfigs and build.easyconfigs.total != 1 and not build.builds_several:
        facts.append(_fact("easyconfig", done_of_total(build.easyconfigs)))
    if build.extensions:
        names = f" ({', '.join(build.running_extensions)})" if build.running_extensions else ""
        facts.append(_fact("extension", done_of_total(build.extensions) + names))
    if build.elapsed is not None:
        facts.append(_fact("elapsed", duration(build.elapsed)))
    if build.ended_at:
        facts.append(_fact("ended", local_time(build.ended_at, "%b %d %H:%M")))
    if build.job:
        wording = ", time limit {}" if build.state == "pending" else ", {} left"
        left = "" if build.job.time_left is None else wording.format(duration(build.job.time_left))
        facts.append(_fact("job", build.job.id + left))
    if build.leftover:
        facts.append([Span("ended before ebwatch started", "muted")])
    return facts


def _fact(label: str, value: str, style: str = "text") -> Line:
    return [Span(f"{label} ", "muted"), Span(value, style)]
