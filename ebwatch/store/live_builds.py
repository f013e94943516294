"""The builds that were seen alive, and whose ending a channel has not been told. Any call may block.

There is a file for each channel and build, replaced by rename, so nodes can share the directory on NFS.
"""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass
from typing import Optional

from ebwatch.base.acting_user import User
from ebwatch.base.storage import prune, state_directory, state_path, write_atomically
from ebwatch.codec import from_plain, to_json
from ebwatch.model import Build
from ebwatch.store.json_file import UNREADABLE, read_json

FORMAT_VERSION = 1
_MOST_FILES = 1000
_MOST_BYTES = 4 << 20
_KEPT_SECONDS = 30 * 86400
_DIRECTORY = ("alerts", "alive")


@dataclass(frozen=True)
class LocalProcess:
    """How a later watcher on the same node finds a build's process, and what it has left."""

    pid_namespace: str  # with the node's name
    start_ticks: int
    path: Optional[str] = None
    software_directory: Optional[str] = None
    owner: Optional[User] = None  # with whose rights root reads them


@dataclass(frozen=True)
class LiveBuild:
    """A build as it was when its package or step last changed."""

    build: Build
    seen_at: float
    process: Optional[LocalProcess] = None


def save(name: str, live: LiveBuild) -> None:
    """Raises OSError."""
    directory = state_directory(*_DIRECTORY)
    write_atomically(os.path.join(directory, f"{name}.json"), to_json({"version": FORMAT_VERSION, "live": live}))
    prune(directory, _MOST_FILES, _KEPT_SECONDS)


def remove(name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(state_path(*_DIRECTORY, f"{name}.json"))


def load(prefix: str) -> list[LiveBuild]:
    """What is damaged, or of another version, is left as it is."""
    names, found = [], []
    with contextlib.suppress(OSError):
        names = [name for name in os.listdir(state_path(*_DIRECTORY)) if name.startswith(prefix)]
    for name in names:
        with contextlib.suppress(*UNREADABLE):
            document = read_json(state_path(*_DIRECTORY, name), _MOST_BYTES)
            if document["version"] == FORMAT_VERSION:
                found.append(from_plain(LiveBuild, document["live"]))
    return found
