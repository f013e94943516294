"""The latest alerts, newest first, and whether each was delivered."""

from __future__ import annotations

from datetime import datetime

from ebwatch.interface import Alert, Delivery, DeliveryState
from ebwatch.model import EventName
from ebwatch.tui.toolkit.lines import Line, Span, joined, share_rows, width_of, wrap
from ebwatch.tui.toolkit.panel import Panel

_EVENT_COLORS: dict[EventName, str] = {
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

    def rows_wanted(self, data: tuple[Alert, ...], width: int) -> int:
        # A short terminal has better uses for its rows than to say that there is no alert.
        return super().rows_wanted(data, width) if data or self.boxed else 0

    def body(self, data: tuple[Alert, ...], width: int, height: int) -> list[Line]:
        if not data:
            return [[Span("None so far.", "muted")]]
        paragraphs = share_rows([_paragraph(alert, width) for alert in data[::-1][:height]], height)
        return [row for paragraph in paragraphs for row in paragraph]


def _paragraph(alert: Alert, width: int) -> list[Line]:
    """Deliveries come before the text, which mostly repeats what the screen shows."""
    event = alert.event
    start = time_and_event(alert)
    states = joined([start, *map(delivery_state, alert.deliveries)])
    whole = joined([states, [Span(event.text)]])
    if width_of(whole) <= width and not any(delivery.detail for delivery in alert.deliveries):
        return [whole]
    indent = Span("  ")
    if not alert.deliveries:
        return [joined([start, [Span(event.build.title)]]), *wrap(event.text, width, "muted", indent)]
    rows = [states]
    for delivery in alert.deliveries:
        if delivery.detail:
            rows += wrap(f"{delivery.channel}: {delivery.detail}", width, "muted", indent)
    return rows + wrap(event.text, width, "muted", indent)


def time_and_event(alert: Alert) -> Line:
    event = alert.event
    color = _EVENT_COLORS.get(event.event, "text")
    return [Span(f"{_clock_time(event.time)} ", "muted"), Span(event.event.upper(), f"{color} bold")]


def delivery_state(delivery: Delivery) -> Line:
    symbol, color = _DELIVERY_MARKS.get(delivery.state, ("○", "muted"))
    return [Span(f"{delivery.channel} "), Span(f"{symbol} {delivery.state}", color)]


def _clock_time(iso_time: str) -> str:
    try:
        # Before Python 3.11, fromisoformat refuses the Z.
        return datetime.fromisoformat(iso_time.replace("Z", "+00:00")).astimezone().strftime("%H:%M:%S")
    except ValueError:
        return iso_time
