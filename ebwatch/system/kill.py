"""The one thing that ebwatch does to a build, and only when asked: end a process."""

from __future__ import annotations

from ebwatch.system import procfs


def kill(pid: int, start_ticks: int) -> bool:
    """Returns whether that very process got SIGKILL, which a stopped or deadlocked one cannot put off."""
    import psutil  # it costs a twentieth of the start-up

    try:
        # It is taken before the check, and psutil sends no signal if the pid is reused after this.
        process = psutil.Process(pid)
        stat = procfs.stat(pid)
        if stat is None or stat.start_ticks != start_ticks:
            return False
        process.kill()
    except psutil.Error:
        return False
    return True
