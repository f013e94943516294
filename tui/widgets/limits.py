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
_ALWAYS_IN_USE = ("nofile", "nproc", "memory", "pids")
_IDLE_SHARE = 0.05


class LimitsPanel(Panel[Build]):
    """A table where there are rows enough, and otherwise several limits on each line."""

    HEADING = "Limits"
    READS = ("limits", "diagnosis")

    def caption(self, data: Build, width: int, height: int) -> Line:
        count = len(limits_worth_showing(data))
        if _flows(data, width, height):
            return [Span("used/soft/hard", "muted")]
        hidden = len(data.limits) - min(count, height - 1)
        return [Span(f"{hidden} more: press r", "muted")] if hidden else []

    def rows_wanted(self, data: Build, width: int) -> int:
        inner = self.inner_width(width)
        return len(_flowed(data, inner)) if inner >= _FLOW_WIDTH else super().rows_wanted(data, width)

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        return _flowed(data, width) if _flows(data, width, height) else limit_table(data, width)[:height]


def _flows(build: Build, width: int, height: int) -> bool:
    return width >= _FLOW_WIDTH and height <= len(limits_worth_showing(build))


def folded_limits(build: Build, width: int) -> list[Line]:
    """Those that the table leaves out, in few lines."""
    shown = dict(limits_worth_showing(build))
    items = [_in_brief(name, limit) for name, limit in build.limits.items() if name not in shown]
    return flow([[Span("unlimited or idle (used/soft/hard):", "muted")], *items], width, Span("  ")) if items else []


def limit_table(build: Build, width: int) -> list[Line]:
    room, shown = max(0, width - 37), limits_worth_showing(build)
    rows = [[Span(f"{'':{10 + room}}{'USED':>7}{'SOFT':>10}{'HARD':>10}", "muted")]] if shown else []
    for name, limit in shown:
        used, soft, hard = _amounts(name, limit, "unlimited")
        label = _label(name, limit)
        rows.append(
            [
                *fit([label], 10),
                *_gauge(limit, room),
                Span(f"{used:>7}", label.style if _is_nearly_used_up(limit) else "bold"),
                Span(f"{soft:>10}"),
                Span(f"{hard:>10}", "muted"),
            ]
        )
    return rows


def _gauge(limit: Limit, width: int) -> Line:
    if isinstance(limit.soft, int) and limit.soft and limit.used is not None:
        return gauge(limit.used / limit.soft, width)
    return [Span(" " * width)]


def _flowed(build: Build, width: int) -> list[Line]:
    return flow((_in_brief(name, limit) for name, limit in limits_worth_showing(build)), width, Span("  "))


def _in_brief(name: str, limit: Limit) -> Line:
    used, soft, hard = _amounts(name, limit, "∞")
    return [_label(name, limit), Span(f" {used}", "bold"), Span(f"/{soft}"), Span(f"/{hard}", "muted")]


def limits_worth_showing(build: Build) -> list[tuple[str, Limit]]:
    """The urgent ones come first, so that they show in the smallest panel."""
    is_blamed = build.diagnosis is not None and build.diagnosis.cause == "limit"
    shown = [
        (name, limit)
        for name, limit in build.limits.items()
        if isinstance(limit.soft, int)
        and (is_blamed or name in _ALWAYS_IN_USE or (limit.used or 0) > _IDLE_SHARE * limit.soft)
    ]
    return sorted(shown, key=lambda item: not _is_nearly_used_up(item[1]))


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
