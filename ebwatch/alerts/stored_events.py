"""Events in the form in which the outbox keeps them. No I/O."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ebwatch.alerts.events import WarningEvent
from ebwatch.codec import from_plain, to_json, to_plain
from ebwatch.model import Build, Event, PackageEvent, StallEvent
from ebwatch.store.outbox import MOST_BYTES

_KINDS: dict[str, type[Event]] = {"package": PackageEvent, "stall": StallEvent, "warning_keys": WarningEvent}
_LONGEST_TEXT = 8000


def to_stored(event: Event) -> dict[str, Any]:
    """A build that is too large loses its details first. What tells one alert from another stays."""
    build = event.build
    shorter = replace(
        build, processes=(), stacks=(), output=(), suites=(), reruns=(), failures=build.failures[:20], flaky_tests=()
    )
    shortest = Build(
        build.id,
        build.host,
        build.pid,
        build.easyconfig,
        build.step,
        build.command,
        build.state,
        build.silent_for,
        current=build.current[:1],
        error=build.error,
        diagnosis=build.diagnosis,
        running_extensions=build.running_extensions,
        job=build.job,
        gone=build.gone,
        ended_at=build.ended_at,
    )
    fitting = next((one for one in (build, shorter) if len(to_json(one)) < MOST_BYTES - _LONGEST_TEXT), shortest)
    plain: dict[str, Any] = {**to_plain(event), "build": to_plain(fitting), "text": event.text[:_LONGEST_TEXT]}
    if isinstance(event, WarningEvent):
        plain["warning_keys"] = event.warning_keys
    return plain


def from_stored(plain: dict[str, Any]) -> Event | None:
    """None if it is damaged."""
    try:
        return from_plain(next((kind for key, kind in _KINDS.items() if key in plain), Event), plain)
    except ValueError:
        return None
