"""Gather the past packages from all sources. Each is read in the background, so that one that hangs hides no other."""

from __future__ import annotations

import glob
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Callable, NamedTuple

from ebwatch.base.background import Task
from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import safe
from ebwatch.config.load import Config
from ebwatch.discovery.targets import Targets
from ebwatch.follow.directory import list_logs
from ebwatch.follow.installed_logs import InstalledLogs
from ebwatch.follow.location import blocked_note
from ebwatch.follow.owner import owner_can_read
from ebwatch.model import Package
from ebwatch.past.eb_settings import read_settings
from ebwatch.past.entries import Entry, EntryList, entry_of_package, entry_of_record
from ebwatch.past.jobs import job_entries
from ebwatch.past.runs import build_directories, main_logs, read_runs
from ebwatch.store import history

_SILENCE_SECONDS = 30.0
_BUSY_CPU_SECONDS = 6.0  # within a silence, which show that a huge log is being read
_JOBS_SECONDS = 30 * 86400  # how far back sacct is asked by default
_RECENT_SECONDS = 3 * 86400
_RECENT_TIMEOUT = 2.0


class Past(NamedTuple):
    """What was found, newest first, and what got in the way."""

    entries: list[Entry]
    notes: list[str]
    places: list[str]  # that were searched


class _Source:
    """It is waited for as long as it finds entries, or is busy with a huge log."""

    def __init__(self, name: str, read: Callable[[], Iterable[Entry]]) -> None:
        self._name = name
        self._entries: list[Entry] = []
        self._task = Task(lambda: self._collect(read)).start("read-past")

    def entries(self, notes: list[str]) -> list[Entry]:
        count, cpu_seconds = -1, 0.0
        while len(self._entries) > count or time.process_time() - cpu_seconds > _BUSY_CPU_SECONDS:
            count, cpu_seconds = len(self._entries), time.process_time()
            if self._task.wait(_SILENCE_SECONDS):
                try:
                    self._task.result()
                except UsageError as error:
                    notes.append(str(error))
                return self._entries
        notes.append(blocked_note(safe(self._name)))
        return list(self._entries)

    def _collect(self, read: Callable[[], Iterable[Entry]]) -> None:
        for entry in read():
            self._entries.append(entry)


def find_past(targets: Sequence[str], since: float | None, config: Config) -> Past:
    """With targets, the stored history only adds to what they hold. Raises UsageError for a wrong target."""
    stored = _Source("the history", lambda: map(entry_of_record, history.load_all()))
    earliest = since or 0
    task = Task(lambda: _places_of_targets(targets, earliest) if targets else _usual_places(earliest))
    task.start("read-past")
    if not task.wait(_SILENCE_SECONDS):
        raise UsageError(blocked_note(safe(" ".join(targets)) or "EasyBuild's settings and temporary directory"))
    places = task.result()
    runs = _Source("the logs of earlier runs", lambda: _run_entries(places.runs, config))
    installed = _Source(" ".join(places.software), lambda: _installed_entries(places.software))
    jobs_since = time.time() - _JOBS_SECONDS if since is None else since
    jobs = _Source("the output of Slurm's jobs", lambda: () if targets else job_entries(jobs_since, config))

    found, notes = EntryList(), list(places.notes)
    if not targets:  # two watchers can store one build with different times
        found.add(stored.entries(notes), may_repeat=True)
    for source in (runs, installed, jobs):
        found.add(source.entries(notes))
    if targets:
        found.add(stored.entries(notes), only_known=True)
    entries = [one for one in found.newest_first() if since is None or (one.ended or 0) >= since]
    return Past(entries, notes, list(targets or places.searched))


def recent_failures(config: Config) -> list[Package]:
    """Those that have not been built since, newest first. It asks no Slurm, and gives up after a short time."""
    failures: list[Package] = []

    def search() -> None:
        nonlocal failures
        since, found = time.time() - _RECENT_SECONDS, EntryList()
        places = _usual_places(since)
        installed = InstalledLogs(places.software[0])
        found.add(map(entry_of_record, history.load_all()))
        failures = _still_failed(found, installed, since)  # the answer, if reading the logs takes too long
        found.add(_run_entries(places.runs, config))
        failures = _still_failed(found, installed, since)

    Task(search).start("read-past").wait(_RECENT_TIMEOUT)
    return failures


def _still_failed(found: EntryList, installed: InstalledLogs, since: float) -> list[Package]:
    latest: dict[str, Entry] = {}
    for entry in found.newest_first():
        latest.setdefault(entry.package.name, entry)
    failures = []
    for name, entry in latest.items():
        if entry.package.state == "failed" and (entry.ended or 0) >= since:
            success = next(installed.of_software(name), None)
            if success is None or success.easyconfig != name or success.started < (entry.began or 0):
                failures.append(entry.package)
    return failures


class _Places(NamedTuple):
    """Where to look."""

    software: list[str]
    runs: list[str]  # logs and `eb-*` directories
    notes: Sequence[str] = ()
    searched: Sequence[str] = ()


def _usual_places(since: float) -> _Places:
    settings = read_settings(os.environ)
    runs = list(build_directories(settings.temporary_directory, since))
    if settings.log_directory:
        runs += main_logs(settings.log_directory, since)
    searched = [settings.software_directory, settings.temporary_directory]
    return _Places([settings.software_directory], list(filter(_is_own, runs)), settings.notes, searched)


def _is_own(path: str) -> bool:
    try:
        return os.geteuid() in (0, os.stat(path).st_uid) and owner_can_read(path)
    except OSError:
        return False


def _places_of_targets(targets: Sequence[str], since: float) -> _Places:
    software, runs = [], []
    for word in targets:
        given = os.path.expanduser(word)
        is_pattern = glob.has_magic(given) and not os.path.lexists(given)
        for path in sorted(glob.glob(given)) if is_pattern else [given]:
            if not os.path.isdir(path) or not os.access(path, os.R_OK | os.X_OK):
                runs.append(path)
                continue
            directory = os.path.abspath(path)
            runs += filter(_is_own, build_directories(directory, since))
            if os.path.basename(directory) == "easybuild" and list_logs(directory):
                software.append(os.path.dirname(directory))
            elif os.path.basename(directory).startswith("eb-") and list_logs(directory):
                runs.append(directory)
            else:
                runs += filter(owner_can_read, main_logs(directory, since))
                below = os.path.join(directory, "software")
                software.append(below if os.path.isdir(below) else directory)
    runs = list(dict.fromkeys(runs))
    Targets(runs)  # raises UsageError for what cannot be read
    return _Places(list(dict.fromkeys(software)), runs)


def _run_entries(paths: Sequence[str], config: Config) -> Iterator[Entry]:
    for _, packages in read_runs(paths, config):
        for package in packages:
            if package.started is None and package.state == "blocked":  # eb never got to it
                failed = next((one for one in packages if one.name == package.held_up_by), package)
                ended = entry_of_package(failed).ended
                yield Entry(package, ended, ended)
            else:
                yield entry_of_package(package)


def _installed_entries(directories: Sequence[str]) -> Iterator[Entry]:
    for directory in directories:
        logs = InstalledLogs(directory)
        yield from map(entry_of_record, logs.all())
        logs.save()
