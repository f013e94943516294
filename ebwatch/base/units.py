"""Durations, sizes and counts as people write and read them."""

from __future__ import annotations

from datetime import datetime

from ebwatch.base.regex import lazy_regex

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = lazy_regex(r"(\d{1,9}(?:\.\d{1,9})?) ?([dhms]) ?")


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `15m` or `1h30m`. A bare number is refused: 15 could mean seconds or minutes."""
    spelled = text.strip().lower()
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(spelled))
    if _PART.sub("", spelled) or seconds <= 0:
        raise ValueError(f"{text!r} is not a duration; write a positive time with its unit, such as 90s, 15m or 1h30m")
    return seconds


def duration(seconds: float) -> str:
    """The two largest units, such as `3d 12h` or `45s`."""
    left = max(0, int(seconds))
    for unit, next_unit in (("d", "h"), ("h", "m"), ("m", "s")):
        whole, remainder = divmod(left, _SECONDS[unit])
        if whole:
            rest = remainder // _SECONDS[next_unit]
            return f"{whole}{unit} {rest}{next_unit}" if rest else f"{whole}{unit}"
    return f"{left}s"


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.1f} {unit}" if count < 10 and count != int(count) else f"{count:.0f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}{'es' if noun.endswith('s') else 's'}"


def iso_time(timestamp: float | None) -> str | None:
    return None if timestamp is None else datetime.fromtimestamp(timestamp).astimezone().isoformat(timespec="seconds")
