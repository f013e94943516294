"""The one thing that ebwatch does to a build, and only when asked: end a process."""

from __future__ import annotations

import contextlib
import os
import signal

from ebwatch.system import procfs


def kill(pid: int, start_ticks: int) -> bool:
    """Returns whether that very process got SIGKILL, which a stopped or deadlocked one cannot put off."""
    import psutil  # it costs a twentieth of the start-up

    try:
        # Both handles are taken before the check, so that a pid reused after it is not hit.
        process, pidfd = psutil.Process(pid), None
        with contextlib.suppress(OSError, AttributeError):  # before Linux 5.3
            pidfd = os.pidfd_open(pid)
        try:
            stat = procfs.stat(pid)
            if stat is None or stat.start_ticks != start_ticks:
                return False
            if pidfd is None:
                process.kill()
            else:
                signal.pidfd_send_signal(pidfd, signal.SIGKILL)
        finally:
            if pidfd is not None:
                os.close(pidfd)
    except (psutil.Error, OSError):
        return False
    return True
