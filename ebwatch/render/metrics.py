"""A snapshot as Prometheus text, for node_exporter's textfile collector."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Callable, Optional

from ebwatch.base.sanitize import printable
from ebwatch.model import ENDED, Build, Snapshot

STATES = ("pending", "running", "quiet", "stalled", *ENDED, "unreachable", "unknown")
# Flaky tests are among the passed ones. Without them, the outcomes add up to the total.
_OUTCOMES = ("passed", "failed", "errors", "skipped", "xfailed", "xpassed", "crashed", "timed_out")

_Sample = tuple[dict[str, str], Optional[float]]


def _cores(build: Build) -> float | None:
    known = [process.cpu for process in build.processes if process.cpu is not None]
    return sum(known) / 100 if known else None


def _memory(build: Build) -> float | None:
    return sum(process.rss for process in build.processes) if build.processes else None


def _progress(build: Build) -> float | None:
    return build.progress.done / build.progress.total if build.progress and build.progress.total else None


def _remaining(build: Build) -> float | None:
    return build.estimate.seconds_left if build.estimate else None


_GAUGES: tuple[tuple[str, str, Callable[[Build], float | None]], ...] = (
    ("silent_seconds", "Time since the last progress.", lambda build: build.silent_for),
    ("elapsed_seconds", "Time that the build has taken so far.", lambda build: build.elapsed),
    ("remaining_seconds", "Estimated time left.", _remaining),
    ("job_remaining_seconds", "Time until the job's limit.", lambda build: build.job.time_left if build.job else None),
    ("progress_ratio", "Share of the running command's work that is done.", _progress),
    ("failed_suites", "Test suites that have failed.", lambda build: len(build.failed_suites)),
    ("cpu_cores", "Cores that the build's processes keep busy.", _cores),
    ("resident_memory_bytes", "Resident memory, summed over the build's processes.", _memory),
)


def render_metrics(snapshot: Snapshot, now: float, watching: bool = True) -> str:
    """`now` is the wall time of the snapshot. `watching` is false for the last one before ebwatch exits."""
    return "".join(f"{line}\n" for line in _lines(snapshot, now, watching))


def _lines(snapshot: Snapshot, now: float, watching: bool) -> Iterator[str]:
    # Leftovers are only counted, so that no rule can take an old failure for a new one.
    builds = list(_labelled(build for build in snapshot.builds if not build.leftover))
    leftovers = len(snapshot.builds) - len(builds)
    yield from _family("last_update_timestamp_seconds", "When ebwatch last looked at the builds.", [({}, now)])
    yield from _family("watching", "1 while ebwatch runs, 0 after an orderly exit.", [({}, watching)])
    yield from _family("leftover_builds", "Builds that had ended before ebwatch started.", [({}, leftovers)])
    yield from _family(
        "build_state",
        "1 for the state that the build is in, 0 for the others.",
        [({**labels, "state": state}, state == _state(build)) for labels, build in builds for state in STATES],
    )
    yield from _family(
        "build_tests",
        "Tests so far, by outcome.",
        [({**labels, "outcome": name}, getattr(build.tests, name)) for labels, build in builds for name in _OUTCOMES],
    )
    for name, meaning, measure in _GAUGES:
        yield from _family(f"build_{name}", meaning, [(labels, measure(build)) for labels, build in builds])


def _state(build: Build) -> str:
    # Another node may run a version that knows more states.
    return build.state if build.state in STATES else "unknown"


def _labelled(builds: Iterable[Build]) -> Iterator[tuple[dict[str, str], Build]]:
    """Builds with equal labels are numbered in the order of their ids, so that each keeps its number."""
    seen: Counter[tuple[str, str]] = Counter()
    for build in sorted(builds, key=lambda build: build.id):
        host, easyconfig = printable(build.host or ""), printable(build.easyconfig or "")
        seen[host, easyconfig] += 1
        yield {"host": host, "easyconfig": easyconfig, "copy": str(seen[host, easyconfig])}, build


def _family(name: str, meaning: str, samples: Iterable[_Sample]) -> Iterator[str]:
    known = [(labels, value) for labels, value in samples if value is not None]
    if known:
        yield f"# HELP ebwatch_{name} {meaning}"
        yield f"# TYPE ebwatch_{name} gauge"
    for labels, value in known:
        pairs = ",".join(f'{label}="{_escape(text)}"' for label, text in labels.items())
        selector = f"{{{pairs}}}" if pairs else ""
        yield f"ebwatch_{name}{selector} {round(value, 3):.15g}"


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')
