"""What the build uses, beside its soft and hard limits."""

from __future__ import annotations

from ebwatch.model import Build, Limit
from ebwatch.render.phrases import BYTE_LIMITS
from ebwatch.tui.charts import NEARLY_USED_UP, gauge
from ebwatch.tui.labels import short_size
from ebwatch.tui.toolkit.lines import Line, Span, fit, flow
from ebwatch.tui.toolkit.panel import Panel

# From this width on, several limits share a line.
_FLOW_WIDTH = 56


class LimitsPanel(Panel[Build]):
    """A table where there are rows enough, and otherwise several limits on each line."""

    HEADING = "Limits"
    READS = ("limits",)

    def caption(self, data: Build, width: int, height: int) -> Line:
        if width >= _FLOW_WIDTH and height <= len(data.limits):
            return [Span("used/soft/hard", "muted")]
        shown = height - 1
        return [Span(f"{shown} of {len(data.limits)}", "muted")] if shown < len(data.limits) else []

    def rows_wanted(self, data: Build, width: int) -> int:
        inner = self.inner_width(width)
        return len(_flowed(data, inner)) if inner >= _FLOW_WIDTH else super().rows_wanted(data, width)

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        if not data.limits:
            return []
        if width >= _FLOW_WIDTH and height <= len(data.limits):
            return _flowed(data, width)
        return limit_table(data, width)[:height]


def limit_table(build: Build, width: int) -> list[Line]:
    room = max(0, width - 37)
    rows = [[Span(f"{'':{10 + room}}{'USED':>7}{'SOFT':>10}{'HARD':>10}", "muted")]] if build.limits else []
    for name, limit in _urgent_first(build):
        used, soft, hard = _amounts(name, limit, "unlimited")
        label = _label(name, limit)
        share = (
            limit.used / limit.soft if isinstance(limit.soft, int) and limit.soft and limit.used is not None else None
        )
        rows.append(
            [
                *fit([label], 10),
                *([Span(" " * room)] if share is None else gauge(share, room)),
                Span(f"{used:>7}", label.style if _is_nearly_used_up(limit) else "bold"),
                Span(f"{soft:>10}"),
                Span(f"{hard:>10}", "muted"),
            ]
        )
    return rows


def _flowed(build: Build, width: int) -> list[Line]:
    items = []
    for name, limit in _urgent_first(build):
        used, soft, hard = _amounts(name, limit, "∞")
        items.append([_label(name, limit), Span(f" {used}", "bold"), Span(f"/{soft}"), Span(f"/{hard}", "muted")])
    return flow(items, width, Span("  "))


def _urgent_first(build: Build) -> list[tuple[str, Limit]]:
    """The ones that matter come first, so that they show in the smallest panel."""
    return sorted(build.limits.items(), key=lambda item: not _is_nearly_used_up(item[1]))


def _is_nearly_used_up(limit: Limit) -> bool:
    return isinstance(limit.soft, int) and limit.used is not None and limit.used >= max(1, NEARLY_USED_UP * limit.soft)


def _label(name: str, limit: Limit) -> Span:
    return Span(f"▲ {name}", "warning bold") if _is_nearly_used_up(limit) else Span(name, "accent")


def _amounts(name: str, limit: Limit, unlimited: str) -> list[str]:
    def amount(value: int | str | None) -> str:
        if isinstance(value, int):
            return short_size(value) if name in BYTE_LIMITS else str(value)
        if value == "unlimited":
            return unlimited
        return value or "-"

    return [amount(value) for value in (limit.used, limit.soft, limit.hard)]
