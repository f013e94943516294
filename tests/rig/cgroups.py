"""Small cgroups below the test's own, for builds that run into a limit."""

import contextlib
import os
import signal
import uuid
from pathlib import Path

from tests.rig import unavailable, wait_for

ROOT = Path("/sys/fs/cgroup")


def memory_cgroup(limit):
    """A context that gives a prefix under which a command has `limit` bytes, and no swap to escape to."""
    no_swap = {"memory.swappiness": 0, "memory.swap.max": 0}
    return _cgroup("memory", {"memory.limit_in_bytes": limit, "memory.max": limit}, no_swap)


def pids_cgroup(limit):
    """A context that gives a prefix under which a command has `limit` processes and threads."""
    return _cgroup("pids", {"pids.max": limit}, {})


@contextlib.contextmanager
def _cgroup(controller, limits, further_settings):
    """The settings hold the names of both cgroup versions; those that exist are written."""
    directory = _own_directory(controller) / f"ebwatch-test-{uuid.uuid4().hex[:12]}"
    try:
        directory.mkdir()
    except OSError as error:
        unavailable(f"a {controller} cgroup cannot be made here: {error.strerror}")
    try:
        if not any((directory / name).exists() for name in limits):
            unavailable(f"the {controller} controller is not delegated to this cgroup")
        for name, value in {**limits, **further_settings}.items():
            if (directory / name).exists():
                (directory / name).write_text(str(value))
        yield ["sh", "-ec", 'echo $$ > "$0"; exec "$@"', str(directory / "cgroup.procs")]
    finally:
        wait_for(lambda: _remove(directory), message=f"{directory} to empty")


def _own_directory(controller):
    memberships = [line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for controllers, path in memberships:
        if controller in controllers.split(","):
            return ROOT / controller / path.lstrip("/")
    if not (ROOT / "cgroup.controllers").exists():
        unavailable(f"there is no {controller} cgroup controller")
    return ROOT / dict(memberships)[""].lstrip("/")


def _remove(directory):
    for pid in (directory / "cgroup.procs").read_text().split():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
    with contextlib.suppress(OSError):
        directory.rmdir()
    return not directory.exists()
