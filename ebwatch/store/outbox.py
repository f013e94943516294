"""The alerts that are not yet delivered, kept for whichever watcher next has their channel. Any call may block.

Each is a file of its own, written once by rename and then only deleted, so nodes can share the directory on NFS.
A channel is named by a digest: its URL or command is never stored.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Collection
from typing import Any, NamedTuple

from ebwatch.base.storage import prune, state_directory, state_path, write_atomically
from ebwatch.store.json_file import UNREADABLE, read_json

FORMAT_VERSION = 1
MOST_FILES = 1000
MOST_BYTES = 256 << 10
KEPT_SECONDS = 7 * 86400
DIRECTORY = ("alerts", "outbox")


class Entry(NamedTuple):
    """One event for one channel."""

    name: str  # of its file; names sort by channel and then by age
    channel: str  # as it is shown
    queued_at: float
    event: dict[str, Any]


def new_name(channel_key: str, queued_at: float, serial: int) -> str:
    return f"{channel_key}-{int(queued_at * 1000):015}-{serial:09}-{os.urandom(6).hex()}.json"


def save(entry: Entry) -> None:
    """Raises OSError."""
    directory = state_directory(*DIRECTORY)
    document = {"version": FORMAT_VERSION, "channel": entry.channel, "queued_at": entry.queued_at, "event": entry.event}
    write_atomically(os.path.join(directory, entry.name), json.dumps(document), durable=True)
    prune(directory, MOST_FILES, KEPT_SECONDS)


def remove(name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(state_path(*DIRECTORY, name))


def exists(name: str) -> bool:
    """It opens the file, because NFS may answer a `stat` from its cache."""
    try:
        os.close(os.open(state_path(*DIRECTORY, name), os.O_RDONLY))
    except FileNotFoundError:
        return False
    return True


def load(channel_key: str = "", most: int = MOST_FILES, known: Collection[str] = ()) -> list[Entry]:
    """Oldest first. What is damaged, or of another version, is left as it is."""
    entries: list[Entry] = []
    with contextlib.suppress(OSError):
        for name in sorted(os.listdir(state_path(*DIRECTORY))):
            is_wanted = name.startswith(channel_key) and name.endswith(".json") and name not in known
            if is_wanted and len(entries) < most and (entry := _read(name)):
                entries.append(entry)
    return entries


def _read(name: str) -> Entry | None:
    with contextlib.suppress(*UNREADABLE):
        document = read_json(state_path(*DIRECTORY, name), 2 * MOST_BYTES)
        entry = Entry(name, str(document["channel"]), float(document["queued_at"]), dict(document["event"]))
        if document["version"] == FORMAT_VERSION and time.time() - entry.queued_at < KEPT_SECONDS:
            return entry
    return None
