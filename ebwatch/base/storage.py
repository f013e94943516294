"""Where ebwatch keeps its own files, and how it writes them."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable


def xdg_directory(variable: str, default: str) -> str:
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(default), "ebwatch")


def state_path(*parts: str) -> str:
    return os.path.join(xdg_directory("XDG_STATE_HOME", "~/.local/state"), *parts)


def state_directory(*parts: str) -> str:
    """Made if need be, for this user alone. Raises OSError."""
    for depth in range(len(parts) + 1):
        os.makedirs(state_path(*parts[:depth]), mode=0o700, exist_ok=True)
    return state_path(*parts)


def write_atomically(
    path: str, text: str | Iterable[str], mode: int = 0o600, world_readable: bool = False, durable: bool = False
) -> None:
    """A reader, on this node or another, sees the old text or the new. Raises OSError."""
    temporary = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "w", encoding="utf-8") as file:
            if world_readable:  # whatever the umask
                os.fchmod(file.fileno(), 0o644)
            file.writelines([text] if isinstance(text, str) else text)
            if durable:  # it outlasts a crash of the node
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)


def prune(directory: str, most: int, seconds: float = float("inf")) -> None:
    """Keep the newest `most` files, and none older than `seconds`. Raises OSError."""
    files = []
    for name in os.listdir(directory):
        with contextlib.suppress(OSError):  # another watcher may be pruning too
            files.append((os.stat(os.path.join(directory, name)).st_mtime, name))
    for rank, (changed, name) in enumerate(sorted(files, reverse=True)):
        if rank >= most or changed < time.time() - seconds:
            with contextlib.suppress(OSError):
                os.unlink(os.path.join(directory, name))
