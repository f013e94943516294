"""Keep a directory of ebwatch's own files within bounds."""

from __future__ import annotations

import contextlib
import os
import time

_KEPT_SECONDS = 30 * 86400


def prune(directory: str, most: int) -> None:
    """Raises OSError. Another watcher may be pruning too."""
    files = []
    for name in os.listdir(directory):
        with contextlib.suppress(OSError):
            files.append((os.stat(os.path.join(directory, name)).st_mtime, name))
    for rank, (changed, name) in enumerate(sorted(files, reverse=True)):
        if rank >= most or changed < time.time() - _KEPT_SECONDS:
            with contextlib.suppress(OSError):
                os.unlink(os.path.join(directory, name))
