"""The earlier builds. Each has a file of its own, so that many nodes can write without a lock."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from ebwatch.base.regex import lazy_regex
from ebwatch.base.storage import state_directory, state_path, write_atomically
from ebwatch.codec import from_plain, to_json
from ebwatch.outlook.estimate import Record
from ebwatch.store.json_file import UNREADABLE, read_json

FORMAT_VERSION = 1
MAX_FOR_SOFTWARE = 10
MAX_RECORDS = 2000
_MAX_BYTES = 1 << 20
_LATEST_TIME, _LARGEST_SIZE = 1e11, 1 << 60
_NAME = lazy_regex(r"(.+)@(\d{1,12})\.json")


def software_of(easyconfig: str) -> str:
    """The name without the version and, in a hierarchical module tree, without what leads to it."""
    return easyconfig.split("/")[-2:][0]


def save(record: Record) -> None:
    """Two watchers of one build write the same file. Raises OSError."""
    directory, stem = state_directory("history"), _stem(record.easyconfig)
    number = int(record.started)
    while (other := _read(f"{stem}@{number}.json")) and other.easyconfig != record.easyconfig:
        number += 1  # two versions began in the same second
    text = to_json({"format": FORMAT_VERSION, "record": _with_measurements(record, other)})
    write_atomically(os.path.join(directory, f"{stem}@{number}.json"), text)
    _prune(directory, stem)


def _prune(directory: str, saved_stem: str) -> None:
    entries = _entries()
    own = [name for stem, name in entries if stem == saved_stem]
    surplus = own[MAX_FOR_SOFTWARE:]
    if surplus:  # a row of failures must not push out the only usual times
        success = next((name for name in own if (one := _read(name)) and one.succeeded), None)
        surplus = [name for name in surplus if name != success]
    for name in {*surplus, *(name for _, name in entries[MAX_RECORDS:])}:
        with contextlib.suppress(OSError):  # another node may be pruning too
            os.unlink(os.path.join(directory, name))


def _with_measurements(record: Record, stored: Record | None) -> Record:
    """A watcher that came later, or only took one look, must not erase what another has measured."""
    if stored and stored.tests and (record.tests is None or (stored.tests.is_whole and not record.tests.is_whole)):
        record = replace(record, tests=stored.tests)
    if stored is None or stored.package is None or record.package is None:
        return record
    own, other = record.package, stored.package
    package = replace(
        own,
        peak_memory=max(filter(None, (own.peak_memory, other.peak_memory)), default=None),
        cpu_seconds=max(filter(None, (own.cpu_seconds, other.cpu_seconds)), default=None),
        disk=max(filter(None, (own.disk, other.disk)), default=own.disk),
        job=own.job or other.job,
    )
    unseen = (one.unseen_seconds for one in (record, stored) if one.as_package().peak_memory)
    suites = record.suites or stored.suites
    return replace(record, package=package, suites=suites, unseen_seconds=min(unseen, default=0.0))


def load(easyconfig: str) -> list[Record]:
    """Those of all versions of the software. Whatever is damaged, or of a newer format, is passed over."""
    return load_each([easyconfig])[easyconfig]


def load_each(easyconfigs: Collection[str]) -> dict[str, list[Record]]:
    stems = set(map(_stem, easyconfigs))
    by_software: dict[str, list[Record]] = {}
    for stem, name in _entries():
        if stem in stems and (record := _read(name)):
            by_software.setdefault(software_of(record.easyconfig), []).append(record)
    return {easyconfig: by_software.get(software_of(easyconfig), []) for easyconfig in easyconfigs}


def load_all() -> Iterator[Record]:
    """Newest first. Each is read only when it is asked for."""
    return filter(None, (_read(name) for _, name in _entries()))


def _stem(easyconfig: str) -> str:
    return re.sub(r"[^\w+-]", "_", software_of(easyconfig), flags=re.ASCII)[:100] or "_"


def _entries() -> list[tuple[str, str]]:
    """The stem and the name of each file, newest first."""
    try:
        found = filter(None, map(_NAME.fullmatch, os.listdir(state_path("history"))))
    except OSError:
        return []
    return [(one[1], one[0]) for one in sorted(found, key=lambda one: int(one[2]), reverse=True)]


def _read(name: str) -> Record | None:
    with contextlib.suppress(*UNREADABLE):
        document = read_json(state_path("history", name), _MAX_BYTES)
        record = from_plain(Record, document["record"])
        if document["format"] == FORMAT_VERSION and _has_possible_numbers(record):
            return record
    return None


def _has_possible_numbers(record: Record) -> bool:
    times = [record.started, *record.suites.values(), *(step.seconds or 0 for step in record.steps)]
    sizes = []
    if package := record.package:
        times += [record.unseen_seconds, package.seconds or 0, package.cpu_seconds or 0]
        sizes = [package.peak_memory or 0, package.disk or 0, package.cores or 0]
    return all(0 <= one < _LATEST_TIME for one in times) and all(0 <= one < _LARGEST_SIZE for one in sizes)
