"""What a hang needs around its build. Each function makes a context from the prepared build and its facts."""

import fcntl
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.hangs.staging import PROGRAMS
from tests.rig import unavailable
from tests.rig.cgroups import memory_cgroup, pids_cgroup
from tests.rig.requirements import require_program
from tests.rig.users import in_mount_namespace


def wrap(build, prefix):
    build.argv = [*map(str, prefix), *build.argv]


@contextmanager
def nothing_special(build, facts):
    yield


@contextmanager
def database_locked_by_another(build, facts):
    path = build.root / "packages.db"
    with path.open("w") as database:
        fcntl.lockf(database, fcntl.LOCK_EX)
        facts.note(holder=os.getpid(), path=path)
        yield


@contextmanager
def lock_left_three_hours_ago(build, facts):
    lock = build.prefix / "software" / ".locks" / (str(build.install_dir).replace("/", "_") + ".lock")
    lock.mkdir(parents=True)
    then = time.time() - 3 * 3600 - 5
    os.utime(lock, (then, then))
    facts.note(path=lock)
    yield


@contextmanager
def silent_server(build, facts):
    with socket.create_server(("127.0.0.1", 0)) as server:
        facts.note(port=server.getsockname()[1])
        yield


@contextmanager
def server_that_drops_connections(build, facts):
    """With its backlog full, a server ignores further attempts just as a firewall does."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server, socket.create_connection(server.getsockname()):
        facts.note(port=server.getsockname()[1])
        yield


@contextmanager
def mute_mount(build, facts):
    mount = build.root / "datasets"
    mount.mkdir()
    prefix = [*in_mount_namespace(":"), sys.executable, PROGRAMS / "mute_mount.py", mount]
    if subprocess.run([*prefix, "true"], capture_output=True, timeout=60).returncode:
        unavailable("FUSE file systems cannot be mounted here")
    wrap(build, prefix)
    facts.note(mount=mount)
    yield


@contextmanager
def one_cpu(build, facts):
    wrap(build, [require_program("taskset"), "--cpu-list", max(os.sched_getaffinity(0))])
    yield


@contextmanager
def spare_user(build, facts):
    """The limit on processes does not bind root, and counts all that a user has."""
    if os.geteuid() != 0:
        unavailable("only root can run a program as a user who has no other processes")
    require_program("setpriv")
    facts.note(uid=40000 + os.getpid() % 20000)
    yield


@contextmanager
def thirty_pids(build, facts):
    with pids_cgroup(30) as prefix:
        wrap(build, prefix)
        yield


@contextmanager
def little_memory(build, facts):
    with memory_cgroup(256 * 2**20) as prefix:
        wrap(build, prefix)
        yield


@contextmanager
def small_build_directory(build, facts):
    _mount_tmpfs(build, facts, build.prefix / "build", "size=4m")
    yield


@contextmanager
def few_inodes_in_tmp(build, facts):
    _mount_tmpfs(build, facts, build.tmp, "nr_inodes=300")
    yield


def _mount_tmpfs(build, facts, mount, options):
    mount.mkdir(parents=True, exist_ok=True)
    wrap(build, in_mount_namespace(f"mount -t tmpfs -o {options} tmpfs '{mount}'"))
    facts.note(mount=mount)
