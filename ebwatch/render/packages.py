"""The words for the packages of a run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ebwatch.base.units import duration, plural
from ebwatch.model import Build, Package, PackageState, RunEstimate

_MOST_NAMES = 5
_WORDS: dict[PackageState, str] = {
    "succeeded": "built",
    "skipped": "already installed",
    "running": "building",
    "failed": "failed",
    "cancelled": "cancelled",
    "blocked": "blocked",
    "pending": "to come",
    "unknown": "not seen",
}


def names(packages: Sequence[Package]) -> str:
    listed = ", ".join(package.name for package in packages[:_MOST_NAMES])
    more = len(packages) - _MOST_NAMES
    return f"{listed} and {more:,} more" if more > 0 else listed


def tally(build: Build, with_names: bool = False) -> str:
    """Such as `12 packages: 8 built, 1 failed (zlib/1.3), 3 blocked (...)`."""
    counts = Counter(package.state for package in build.packages)
    parts, is_over = [], build.ended and build.stack is None
    for state, word in _WORDS.items():
        if counts[state]:
            part = f"{counts[state]:,} {'not begun' if state == 'pending' and is_over else word}"
            if with_names and state in ("failed", "blocked"):
                part += f" ({names([one for one in build.packages if one.state == state])})"
            parts.append(part)
    return f"{plural(len(build.packages), 'package')}: {', '.join(parts)}"


def run_time_left(estimate: RunEstimate) -> str:
    text = f"about {duration(estimate.seconds_left)} left"
    if estimate.without_history:
        return f"{text}, and {plural(estimate.without_history, 'package')} with no history"
    return text


def package_lines(build: Build, most: int) -> Iterator[str]:
    """In build order. In a long plan, what went wrong and what runs now come before the rest."""
    priority = {"failed": 0, "cancelled": 0, "running": 0, "blocked": 1}
    shown = {one.name for one in sorted(build.packages, key=lambda one: priority.get(one.state, 2))[:most]}
    width = min(50, max(map(len, shown), default=0))
    for package in build.packages:
        if package.name in shown:
            seconds = "" if package.seconds is None else duration(package.seconds)
            yield f"{package.state:<9} {package.name:<{width}} {seconds:>6}  {_remark(package)}".rstrip()
    if len(build.packages) > most:
        yield f"... and {len(build.packages) - most:,} more; --json lists them all"


def _remark(package: Package) -> str:
    if package.held_up_by:
        return f"needs {package.held_up_by}"
    parts = []
    if package.step and package.state in ("running", "failed", "cancelled"):
        parts.append(f"{package.step} step")
    if package.usual is not None and package.state in ("pending", "running"):
        parts.append(f"usually {duration(package.usual)}")
    remark = ", ".join(parts)
    return ": ".join(filter(None, (remark, package.error)))
