"""The times of earlier builds. Each has a file of its own, so that many nodes can write without a lock."""

from __future__ import annotations

import contextlib
import json
import math
import os
import re

from ebwatch.base.storage import state_directory, state_path, write_atomically
from ebwatch.codec import from_plain, to_json
from ebwatch.outlook.estimate import Record

FORMAT_VERSION = 1
MAX_FOR_SOFTWARE = 10
MAX_RECORDS = 2000
_MAX_BYTES = 1 << 20
_NAME = re.compile(r"(.+)@(\d{1,12})\.json")


def software_of(easyconfig: str) -> str:
    """The name without the version and, in a hierarchical module tree, without what leads to it."""
    return easyconfig.split("/")[-2:][0]


def save(record: Record) -> None:
    """Two watchers of one build write the same file. Raises OSError."""
    directory, stem = state_directory("history"), _stem(record.easyconfig)
    text = to_json({"format": FORMAT_VERSION, "record": record})
    write_atomically(os.path.join(directory, f"{stem}@{int(record.started)}.json"), text)
    entries = _entries()
    own = [name for of, name in entries if of == stem]
    for name in {*own[MAX_FOR_SOFTWARE:], *(name for _, name in entries[MAX_RECORDS:])}:
        with contextlib.suppress(OSError):  # another node may be pruning too
            os.unlink(os.path.join(directory, name))


def load(easyconfig: str) -> list[Record]:
    """Those of all versions of the software. Whatever is damaged, or of a newer format, is passed over."""
    names = [name for stem, name in _entries() if stem == _stem(easyconfig)]
    records = filter(None, map(_read, names[:MAX_FOR_SOFTWARE]))
    return [record for record in records if software_of(record.easyconfig) == software_of(easyconfig)]


def _stem(easyconfig: str) -> str:
    return re.sub(r"[^\w+-]", "_", software_of(easyconfig), flags=re.ASCII)[:100] or "_"


def _entries() -> list[tuple[str, str]]:
    """Newest first."""
    try:
        found = filter(None, map(_NAME.fullmatch, os.listdir(state_path("history"))))
    except OSError:
        return []
    return [(one[1], one[0]) for one in sorted(found, key=lambda one: int(one[2]), reverse=True)]


def _read(name: str) -> Record | None:
    try:
        with open(os.open(state_path("history", name), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            document = json.loads(file.read(_MAX_BYTES))
        record = from_plain(Record, document["record"])
        times = [record.started, *record.suites.values(), *(step.seconds or 0 for step in record.steps)]
        is_sound = document["format"] == FORMAT_VERSION and all(math.isfinite(one) and one >= 0 for one in times)
    except (OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return None
    return record if is_sound else None
