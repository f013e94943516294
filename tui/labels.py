"""Words and symbols that several widgets share. Every state has both, so that colour is never the only sign."""

from __future__ import annotations

from ebwatch.base.units import size
from ebwatch.model import Build, Current, Progress, State, Step
from ebwatch.tui.toolkit.lines import Span

BULLET = Span("• ", "muted")
ADVICE = Span("→ ", "accent bold")

_UNKNOWN = ("?", "muted")
_STATES: dict[State, tuple[str, str]] = {
    "running": ("●", "good"),
    "quiet": ("◐", "warning"),
    "stalled": ("■", "bad"),
    "succeeded": ("✓", "good"),
    "failed": ("✗", "bad"),
    "died": ("✗", "bad"),
    "cancelled": ("○", "warning"),
    "pending": ("○", "muted"),
    "unreachable": ("?", "warning"),
}


def state_label(state: State) -> Span:
    symbol, color = _STATES.get(state, _UNKNOWN)
    return Span(f"{symbol} {state.upper()}", f"{color} bold")


def step_mark(build: Build, step: Step) -> Span:
    if step.name == build.step and build.state != "succeeded":
        return Span("▸", "accent") if build.state == "running" else Span(*_STATES.get(build.state, _UNKNOWN))
    return Span("○", "muted") if step.seconds is None else Span("✓", "good")


def done_of_total(progress: Progress) -> str:
    return f"{progress.done:,}" if progress.total is None else f"{progress.done:,} of {progress.total:,}"


def current_name(current: Current) -> str:
    return " › ".join(filter(None, (current.suite, current.test)))


def short_size(count: float) -> str:
    """`1.2G` for 1.2 GiB, for narrow columns."""
    return size(count).replace(" ", "").replace("iB", "")
