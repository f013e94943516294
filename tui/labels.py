"""Words and symbols that several widgets share. Every state has both, so that colour is never the only sign."""

from __future__ import annotations

from datetime import datetime

from ebwatch.base.units import duration, size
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


def counted(progress: Progress) -> str:
    """Such as `3 of 8 files` or `1 file`."""
    last_number = progress.done if progress.total is None else progress.total
    return f"{done_of_total(progress)} {progress.unit.removesuffix('s') if last_number == 1 else progress.unit}"


def steady_seconds(seconds: float) -> float:
    """Rounded down to minutes after the first minute, so that the screen need not be sent again every second."""
    return seconds if seconds < 60 else seconds // 60 * 60


def steady_duration(seconds: float) -> str:
    return duration(steady_seconds(seconds))


def parse_time(iso_time: str | None) -> datetime | None:
    """In the local time zone."""
    try:
        # Before Python 3.11, fromisoformat refuses the Z.
        return datetime.fromisoformat(iso_time.replace("Z", "+00:00")).astimezone() if iso_time else None
    except (ValueError, OverflowError):
        return None


def local_time(iso_time: str, form: str) -> str:
    time = parse_time(iso_time)
    return time.strftime(form) if time else iso_time


def current_name(current: Current) -> str:
    return " › ".join(filter(None, (current.suite, current.test)))


def short_size(count: float) -> str:
    """`1.2G` for 1.2 GiB, for narrow columns."""
    return size(count).replace(" ", "").replace("iB", "")
