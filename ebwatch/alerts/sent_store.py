"""What was last sent on one channel, shared with other watchers through the state directory.

There is a file for each destination and build, replaced by rename and guarded by an O_EXCL lock file: both are
atomic on NFS, where flock may be refused or hang. When the directory fails, memory alone decides.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import time
from collections.abc import Iterator
from typing import Callable, TypeVar

from ebwatch.alerts.repeats import LastSent, digest
from ebwatch.base.background import Task, WorkQueue
from ebwatch.base.clock import Clock
from ebwatch.base.storage import prune, state_directory, state_path, write_atomically
from ebwatch.codec import from_plain, to_json
from ebwatch.model import Build

T = TypeVar("T")
FORMAT_VERSION = 1
DISK_SECONDS = 1.0
MOST_RECORDS = 500
_STALE_LOCK_SECONDS = 3600.0  # by the file's time, which may be that of a file server with a wrong clock
_LOCK_MARGIN = 4.0
_KEPT_SECONDS = 30 * 86400
_DIRECTORY = ("alerts", "delivered")


class SentAlertStore:
    """The `LastSent` of each build, in memory and on disk. For one thread."""

    def __init__(self, channel_key: str, attempt_seconds: float, clock: Clock) -> None:
        self._channel_key, self._longest_lock, self._clock = channel_key, attempt_seconds + _LOCK_MARGIN, clock
        self._memory: dict[str, LastSent] = {}
        self._disk = WorkQueue("alert-store", reserves_thread=True)  # also for reads, which must see the writes
        self._holders: dict[str, tuple[str, float]] = {}  # by path: the other watcher with the lock, and since when

    @contextlib.contextmanager
    def locked(self, build: Build) -> Iterator[LastSent | None]:
        """Keep other watchers from sending the same alert meanwhile. Gives None while another has the lock.

        One that holds it for longer than an attempt can take is taken for dead.
        """
        path, now = self._path(build), self._clock.monotonic()
        earlier_holder, held_since = self._holders.pop(path, (None, now))
        dead_holder = earlier_holder if now - held_since > self._longest_lock else None
        stored = LastSent()
        lock = holder = None
        with contextlib.suppress(OSError):  # the journal reports a failing state directory
            if not self._disk.pending:
                lock = self._submit(functools.partial(_lock, path, dead_holder))
                holder = _result_by_now(lock)
                if holder is None:
                    stored = _result_by_now(self._submit(lambda: _read(path)))
        if holder is not None:
            self._holders[path] = (holder, held_since if holder == earlier_holder else now)
            yield None
            return
        try:
            yield max(self._memory.get(path, LastSent()), stored, key=lambda last: last.serial)
        finally:
            if lock is not None:
                self._submit(functools.partial(_unlock, path, lock))

    def record(self, build: Build, last: LastSent) -> None:
        path = self._path(build)
        self._memory.pop(path, None)
        self._memory[path] = last
        if len(self._memory) > MOST_RECORDS:
            del self._memory[next(iter(self._memory))]
        self._submit(lambda: _write(path, last))

    def flush(self, timeout: float) -> None:
        """From any thread."""
        self._disk.flush(timeout)

    def _submit(self, function: Callable[[], T]) -> Task[T]:
        """Waits briefly for it, unless earlier work shows that the disk hangs."""
        is_hanging = self._disk.pending
        task = self._disk.submit(function)
        if not is_hanging:
            task.wait(DISK_SECONDS)
        return task

    def _path(self, build: Build) -> str:
        return state_path(*_DIRECTORY, f"{self._channel_key}-{digest(build.host, build.id)}.json")


def _result_by_now(task: Task[T]) -> T:
    if not task.wait():
        raise TimeoutError
    return task.result()


def _lock(path: str, dead_holder: str | None) -> str | None:
    """None if the lock is now ours. Otherwise, a word that changes whenever its holder does."""
    state_directory(*_DIRECTORY)
    try:
        descriptor = os.open(f"{path}.lock", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return _holder(path, dead_holder)
    with contextlib.suppress(OSError), open(descriptor, "w") as file:  # on a full disk, its time identifies it
        file.write(os.urandom(8).hex())
    return None


def _holder(path: str, dead_holder: str | None) -> str:
    """Also removes a lock whose holder is dead."""
    with contextlib.suppress(FileNotFoundError), open(f"{path}.lock", "rb") as held:
        changed = os.fstat(held.fileno()).st_mtime
        holder = f"{held.read(16)!r} {changed}"
        if holder == dead_holder or time.time() - changed > _STALE_LOCK_SECONDS:
            os.unlink(f"{path}.lock")
        return holder
    return ""


def _unlock(path: str, lock: Task[str | None]) -> None:
    """It runs after `lock`, so it also releases a lock that came too late to be used."""
    if lock.result() is None:
        os.unlink(f"{path}.lock")


def _read(path: str) -> LastSent:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError), open(path, "rb") as file:
        document = json.loads(file.read(1 << 16))
        if document["version"] == FORMAT_VERSION:
            return from_plain(LastSent, document["told"])
    return LastSent()


def _write(path: str, last: LastSent) -> None:
    try:
        write_atomically(path, to_json({"version": FORMAT_VERSION, "told": last}))
    except OSError:
        os.unlink(path)  # an outdated record could hold back news
        raise
    if last.serial == 1:
        prune(os.path.dirname(path), MOST_RECORDS, _KEPT_SECONDS)
