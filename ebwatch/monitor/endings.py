"""How a build ended, when its process has gone or none was ever seen."""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Sequence

from ebwatch.follow.place import Place
from ebwatch.follow.reading import Reading
from ebwatch.samples import ProcessSample
from ebwatch.system import procfs
from ebwatch.text import safe
from ebwatch.units import plural


def after_exit(place: Place, reading: Reading, exit_code: int | None) -> str:
    """`exit_code` is known if it was seen as a zombie. `unknown` is for an end that left no trace."""
    if reading.verdict is not None and (exit_code is None or (exit_code == 0) == (reading.verdict == "succeeded")):
        return reading.verdict
    if exit_code is not None:
        cancelled = -exit_code in (signal.SIGINT, signal.SIGTERM)
        return "cancelled" if cancelled else "died" if exit_code < 0 else "failed" if exit_code else "succeeded"
    if reading.session.package.error and reading.missing:
        return "failed"
    return "died" if place.is_eb or reading.session.seen or reading.findings.running else "unknown"


def did_nothing(place: Place, reading: Reading) -> bool:
    """eb cleaned up without having begun an easyconfig, as after a search or a dry run."""
    return place.is_eb and reading.missing and not reading.session.packages_begun and reading.verdict is None


def is_abandoned(place: Place, reading: Reading, host: str) -> bool:
    """Whether eb would be visible if it still ran: the directory is where it made it, on this node."""
    session = reading.session
    if not place.directory or not session.directory or (session.host or "").partition(".")[0] != host.partition(".")[0]:
        return False
    with contextlib.suppress(OSError):
        pids = [name.rpartition("_")[2] for name in os.listdir(place.directory) if name.startswith("reprod_")]
        hidden = any(pid.isdigit() and procfs.exists_unseen(int(pid)) for pid in pids)
        return not hidden and os.path.samefile(place.directory, session.directory)
    return False


def explain_death(reading: Reading, left_behind: Sequence[ProcessSample]) -> str:
    parts = [f"{'eb' if reading.session.seen else 'The process'} ended without a verdict."]
    if reading.missing:
        parts.append("Its log was deleted, and no new log was installed.")
    if left_behind:
        names = ", ".join(process.name for process in left_behind[:5])
        parts.append(f"It left {plural(len(left_behind), 'process')} running: {names}.")
    if reading.session.package.lock:
        parts.append(f"Its lock was not removed; delete {reading.session.package.lock} before building again.")
    return safe(" ".join(parts), 1000)
