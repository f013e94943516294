"""A place that alerts are sent to."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

DEFAULT_EVENTS = frozenset({"stalled", "reminder", "recovered", "warning", "succeeded", "failed", "cancelled", "died"})


@dataclass(frozen=True)
class Channel:
    url: str = field(repr=False)  # a secret
    events: frozenset[str] = DEFAULT_EVENTS


def parse_channel(entry: Any) -> Channel:
    """Raises ValueError, without repeating the URL."""
    try:
        parts = urlsplit(entry) if isinstance(entry, str) else None
        valid = parts is not None and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("a webhook must be a URL that starts with http:// or https://")
    return Channel(entry)
