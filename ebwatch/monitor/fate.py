"""How a build ended, when its process has gone or none was ever seen."""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Sequence
from dataclasses import replace

from ebwatch.follow.packed import STDIN
from ebwatch.follow.place import Place
from ebwatch.follow.reading import Reading
from ebwatch.model import Build, Current, Notice
from ebwatch.monitor.vitals import Vitals
from ebwatch.samples import ProcessSample
from ebwatch.system import procfs
from ebwatch.text import safe
from ebwatch.units import plural

_SETTLE_SECONDS = 3.0  # for a log to show that what looked like its end was not


class Fate:
    def __init__(self, place: Place, vitals: Vitals | None, host: str) -> None:
        self._place, self._vitals, self._host = place, vitals, host
        self.seen_running = False
        self.dismissed = False  # it turned out to be no build
        self._first_marks: int | None = None
        self._verdict_since: float | None = None

    def ending(self, reading: Reading, now: float, read_after_exit: bool, blocked: bool) -> str | None:
        """The final state, or None while the build goes on."""
        place, vitals, verdict = self._place, self._vitals, reading.verdict
        self._verdict_since = None if verdict is None else self._verdict_since or now
        settled = self._verdict_since is not None and now - self._verdict_since >= _SETTLE_SECONDS
        if vitals is None:
            return self._by_log_alone(reading, settled)
        if vitals.alive:  # 5.x outlives its own cancellation for as long as its command runs
            return "cancelled" if verdict == "cancelled" and settled and place.is_eb else None
        if not read_after_exit:
            return "unknown" if blocked else None
        self.dismissed = _did_nothing(place, reading)
        return _after_exit(place, reading, vitals.exit_code)

    def _by_log_alone(self, reading: Reading, settled: bool) -> str | None:
        if reading.verdict is not None:
            return reading.verdict if settled or not self.seen_running or reading.is_static else None
        if (reading.is_static and self._place.log == STDIN) or reading.missing:  # a pipe has no age
            return "died" if reading.missing and (reading.session.seen or self._place.directory) else "unknown"
        if self._first_marks is None:
            self._first_marks = reading.marks
        untouched = reading.marks == self._first_marks and not self.seen_running
        return "died" if untouched and _is_abandoned(self._place, reading, self._host) else None

    def conclude(self, build: Build, state: str, reading: Reading, last_current: tuple[Current, ...]) -> Build:
        vitals = self._vitals
        error = reading.findings.error if state in ("failed", "cancelled") else None
        if state == "cancelled" and "CANCELLED" not in (error or ""):  # only Slurm's own line explains that
            error = None
        if state == "died":
            error = _explain_death(reading, [one for one in vitals.below_root if one.state != "Z"] if vitals else [])
        untold = state == "unknown" and self.seen_running
        interrupted = state in ("died", "cancelled", "unknown")
        return replace(
            build,
            state=state,
            gone=state == "unknown",
            error=error,
            command=build.command if interrupted else None,
            current=(last_current or reading.current) if interrupted else (),
            leftover=not self.seen_running,
            warnings=(Notice("gone", "It has ended, and nothing that ebwatch saw tells how."),) * untold,
        )


def _after_exit(place: Place, reading: Reading, exit_code: int | None) -> str:
    """`exit_code` is known if it was seen as a zombie. `unknown` is for an end that left no trace."""
    if reading.verdict is not None and (exit_code is None or (exit_code == 0) == (reading.verdict == "succeeded")):
        return reading.verdict
    if exit_code is not None:
        cancelled = -exit_code in (signal.SIGINT, signal.SIGTERM)
        return "cancelled" if cancelled else "died" if exit_code < 0 else "failed" if exit_code else "succeeded"
    if reading.session.package.error and reading.missing:
        return "failed"
    return "died" if place.is_eb or reading.session.seen or reading.findings.running else "unknown"


def _did_nothing(place: Place, reading: Reading) -> bool:
    """eb cleaned up without having begun an easyconfig, as after a search or a dry run."""
    return place.is_eb and reading.missing and not reading.session.packages_begun and reading.verdict is None


def _is_abandoned(place: Place, reading: Reading, host: str) -> bool:
    """Whether eb would be visible if it still ran: the directory is where it made it, on this node."""
    session = reading.session
    if not place.directory or not session.directory or (session.host or "").partition(".")[0] != host.partition(".")[0]:
        return False
    with contextlib.suppress(OSError):
        pids = [name.rpartition("_")[2] for name in os.listdir(place.directory) if name.startswith("reprod_")]
        hidden = any(pid.isdigit() and procfs.exists_unseen(int(pid)) for pid in pids)
        return not hidden and os.path.samefile(place.directory, session.directory)
    return False


def _explain_death(reading: Reading, left_behind: Sequence[ProcessSample]) -> str:
    parts = [f"{'eb' if reading.session.seen else 'The process'} ended without a verdict."]
    if reading.missing:
        parts.append("Its log was deleted, and no new log was installed.")
    if left_behind:
        names = ", ".join(process.name for process in left_behind[:5])
        parts.append(f"It left {plural(len(left_behind), 'process')} running: {names}.")
    if reading.session.package.lock:
        parts.append(f"Its lock was not removed; delete {reading.session.package.lock} before building again.")
    return safe(" ".join(parts), 1000)
