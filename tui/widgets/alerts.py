"""The latest alerts, newest first, and whether each was delivered."""

from __future__ import annotations

from ebwatch.base.sanitize import printable
from ebwatch.interface import Alert, Delivery, DeliveryState
from ebwatch.model import EventName
from ebwatch.tui.labels import local_time
from ebwatch.tui.toolkit.lines import DOT, Line, Span, joined, share_rows, width_of, wrap
from ebwatch.tui.toolkit.panel import Panel

_LEAST_TEXT_WIDTH = 12
_EVENT_COLORS: dict[EventName, str] = {
    "package-failed": "bad",
    "package-succeeded": "good",
    "stalled": "bad",
    "reminder": "bad",
    "failed": "bad",
    "died": "bad",
    "warning": "warning",
    "cancelled": "warning",
    "recovered": "good",
    "succeeded": "good",
}
_DELIVERY_MARKS: dict[DeliveryState, tuple[str, str]] = {
    "sent": ("✓", "good"),
    "failed": ("✗", "bad"),
    "retrying": ("↻", "warning"),
}


class AlertsPanel(Panel[tuple[Alert, ...]]):
    """As many of the latest alerts as fit."""

    HEADING = "Alerts"

    def caption(self, data: tuple[Alert, ...], width: int, height: int) -> Line:
        return [Span(f"{height} of {len(data)}", "muted")] if len(data) > height else []

    def body(self, data: tuple[Alert, ...], width: int, height: int) -> list[Line]:
        paragraphs = share_rows([_paragraph(alert, width) for alert in data[::-1][:height]], height)
        return [row for paragraph in paragraphs for row in paragraph]


def _paragraph(alert: Alert, width: int) -> list[Line]:
    """Deliveries come before the text, which mostly repeats what the screen shows."""
    states = joined([time_and_event(alert), *map(delivery_state, alert.deliveries)])
    details = [f"{delivery.channel}: {delivery.detail}" for delivery in alert.deliveries if delivery.detail]
    text = " · ".join([*details, alert.event.text])
    room, indent = width - width_of([*states, DOT]), Span("  ")
    if room < _LEAST_TEXT_WIDTH:
        return [states, *wrap(text, width, "text", indent)]
    first = "".join(span.text for row in wrap(text, room)[:1] for span in row)
    rest = printable(text)[len(first) :].strip()
    return [[*states, DOT, Span(first)], *(wrap(rest, width, "text", indent) if rest else [])]


def time_and_event(alert: Alert) -> Line:
    event = alert.event
    color = _EVENT_COLORS.get(event.event, "text")
    return [Span(f"{local_time(event.time, '%H:%M:%S')} ", "muted"), Span(event.event.upper(), f"{color} bold")]


def delivery_state(delivery: Delivery) -> Line:
    symbol, color = _DELIVERY_MARKS.get(delivery.state, ("○", "muted"))
    return [Span(f"{delivery.channel} "), Span(f"{symbol} {delivery.state}", color)]
