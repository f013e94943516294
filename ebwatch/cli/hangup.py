"""Notice that the terminal, or whoever read stdout, has gone."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import threading
from typing import Callable


def on_hangup(react: Callable[[], None]) -> None:
    """`react` is called from another thread or a signal handler, maybe from both. Under nohup SIGHUP stays ignored."""
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda number, frame: react())

    def wait() -> None:
        poller = select.poll()
        poller.register(1, 0)  # a hang-up or an error is reported without being asked for
        poller.poll()
        react()

    threading.Thread(target=wait, name="hang-up", daemon=True).start()


def detach_from_terminal() -> None:
    """Every use of a dead terminal fails."""
    with contextlib.suppress(OSError), open(os.devnull, "r+b", buffering=0) as nowhere:
        terminal = os.fstat(1).st_rdev
        for descriptor in (0, 1, 2):
            if os.fstat(descriptor).st_rdev == terminal:
                os.dup2(nowhere.fileno(), descriptor)
