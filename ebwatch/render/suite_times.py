"""Where the time of a test step went."""

from __future__ import annotations

from collections.abc import Sequence

from ebwatch.base.units import duration, plural
from ebwatch.model import Suite

_MOST_NAMED = 5


def slowest(suites: Sequence[Suite], width: int) -> str | None:
    """As many as fit, each with its share of the time of all suites. That is no wall time: suites overlap."""
    timed = sorted(((suite.seconds, suite.name) for suite in suites if suite.seconds), reverse=True)
    total = sum(seconds for seconds, _ in timed)
    parts = [f"{name} {duration(seconds)} ({seconds / total:.0%})" for seconds, name in timed[:_MOST_NAMED]]
    while len(parts) > 1 and len(", ".join(parts)) > width:
        parts.pop()
    return ", ".join(parts) if total >= 1 else None


def retries(suites: Sequence[Suite]) -> str | None:
    lost = sorted(((suite.retry_seconds, suite.name) for suite in suites if suite.retry_seconds), reverse=True)
    if not lost:
        return None
    total = sum(seconds for seconds, _ in lost)
    whole = sum(max(suite.seconds or 0, suite.retry_seconds or 0) for suite in suites)
    most, name = lost[0]
    where = name if len(lost) == 1 else f"{plural(len(lost), 'suite')}, most in {name} ({duration(most)})"
    return f"{duration(total)} lost ({total / whole:.0%}) in {where}"
