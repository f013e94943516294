"""The alerts, newest first, each with what became of it on every channel."""

from __future__ import annotations

from ebwatch.interface import Alert
from ebwatch.tui.toolkit.lines import Span, joined, wrap
from ebwatch.tui.views.listing import Listing, Row
from ebwatch.tui.widgets.alerts import delivery_state, time_and_event
from ebwatch.tui.widgets.key_hints import Hint


class Alerts(Listing[tuple[Alert, ...]]):
    """Every alert, with its deliveries."""

    HEADING = "Alerts"
    EMPTY = "No alert so far. Stalls and verdicts appear here, and go to each --webhook and --on-event command."
    HINTS = (Hint("↑↓", "scroll"), Hint("z", "snooze"), Hint("t", "threshold"))

    def rows(self, data: tuple[Alert, ...], width: int) -> list[Row]:
        rows, indent = [], Span("  ")
        for alert in reversed(data):
            event = alert.event
            lines = [joined([time_and_event(alert), [Span(event.build.title, "bold")]])]
            for delivery in alert.deliveries:
                lines.append([indent, *delivery_state(delivery)])
                if delivery.detail:
                    lines += wrap(delivery.detail, width, "muted", Span("    "))
            lines += [*wrap(event.text, width, "muted", indent), []]
            rows += [Row((event.time, event.text, index), line) for index, line in enumerate(lines)]
        return rows[:-1]
