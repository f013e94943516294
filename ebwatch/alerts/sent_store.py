"""What one destination was told, shared with other watchers through the state directory.

There is a file for each destination and build, replaced by rename and guarded by an O_EXCL lock file: both are
atomic on NFS, where flock may be refused or hang. When the directory fails, memory alone decides.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterator
from typing import Callable

from ebwatch.alerts.outcome import TICK, Deadline, Runner, within
from ebwatch.alerts.repeats import LastSent, digest
from ebwatch.base.storage import prune, state_directory, state_path, write_atomically
from ebwatch.codec import from_plain, to_json
from ebwatch.model import Build

FORMAT_VERSION = 1
DISK_SECONDS = 1.0
MOST_RECORDS = 500
_STALE_LOCK_SECONDS = 60.0
_KEPT_SECONDS = 30 * 86400
_PLACE = ("alerts", "delivered")


class SentAlertStore:
    """For one thread."""

    def __init__(self, identity: str) -> None:
        self._identity = identity
        self._memory: dict[str, LastSent] = {}
        self._disk = Runner(most=1)

    @contextlib.contextmanager
    def turn(self, build: Build, timeout: Deadline) -> Iterator[LastSent]:
        """Keep other watchers from telling the same news meanwhile. One that outstays `patience` is taken for dead."""
        path, stored, locked = self._path(build), LastSent(), False
        with contextlib.suppress(OSError, RuntimeError):
            while not locked:
                force = time.monotonic() >= timeout()
                locked = self._disk.run(lambda: _lock(path, force), within(DISK_SECONDS))  # noqa: B023
                if not locked:
                    time.sleep(TICK)
            stored = self._disk.run(lambda: _read(path), within(DISK_SECONDS))
        try:
            yield max(self._memory.get(path, LastSent()), stored, key=lambda told: told.serial)
        finally:
            if locked:
                self._try(lambda: os.unlink(f"{path}.lock"))

    def record(self, build: Build, told: LastSent) -> None:
        path = self._path(build)
        self._memory.pop(path, None)
        self._memory[path] = told
        if len(self._memory) > MOST_RECORDS:
            del self._memory[next(iter(self._memory))]
        self._try(lambda: _write(path, told))

    def _try(self, task: Callable[[], None]) -> None:
        with contextlib.suppress(OSError, RuntimeError):  # the journal reports a failing state directory
            self._disk.run(task, within(DISK_SECONDS))

    def _path(self, build: Build) -> str:
        return state_path(*_PLACE, f"{digest(self._identity)}-{digest(build.host, build.id)}.json")


def _lock(path: str, force: bool) -> bool:
    state_directory(*_PLACE)
    try:
        os.close(os.open(f"{path}.lock", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        with contextlib.suppress(FileNotFoundError):
            if force or time.time() - os.stat(f"{path}.lock").st_mtime > _STALE_LOCK_SECONDS:
                os.utime(f"{path}.lock")
                return True
        return False
    return True


def _read(path: str) -> LastSent:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError), open(path, "rb") as file:
        document = json.loads(file.read(1 << 16))
        if document["version"] == FORMAT_VERSION:
            return from_plain(LastSent, document["told"])
    return LastSent()


def _write(path: str, told: LastSent) -> None:
    try:
        write_atomically(path, to_json({"version": FORMAT_VERSION, "told": told}))
    except OSError:
        os.unlink(path)  # an outdated record could hold back news
        raise
    if told.serial == 1:
        prune(os.path.dirname(path), MOST_RECORDS, _KEPT_SECONDS)
