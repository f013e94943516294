"""What this user can see on this node, found out by trying."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator

from ebwatch.model import Source
from ebwatch.system import procfs, scheduler, syscalls
from ebwatch.system.native import perf
from ebwatch.system.native.copies import ARCHITECTURES, MACHINE
from ebwatch.system.native.threads import helper_works
from ebwatch.system.stacks import find_py_spy
from ebwatch.system.syscalls import PTRACE_REMEDY


def capabilities(read_memory: bool) -> Iterator[Source]:
    yield Source(
        "log",
        True,
        "EasyBuild's logs, for the builds of this user." if os.geteuid() else "EasyBuild's logs, for all users.",
    )
    yield Source("command-log", True, "The lagging output of EasyBuild 4, where eb runs with --trace.")
    yield Source("suite-log", True, "The running test of each suite, from PyTorch 1.13 on.")
    with _unrelated_process() as pid:
        hidden = "hidepid=" in procfs.read_text("/proc/mounts") and os.geteuid() != 0
        seen = (
            "Only your own: /proc is mounted with hidepid." if hidden else "The process tree, its waits and its limits."
        )
        yield _source("processes", procfs.stat(pid) is not None, seen, "/proc is not mounted.", "Mount /proc.")
        counted = "rchar" in procfs.counters(f"/proc/{pid}/task/{pid}/io")
        yield _source(
            "pulse",
            counted,
            "Whether output flows.",
            "The kernel keeps no I/O counts.",
            "Run eb 4 with --trace, and eb 5 with --debug --logtostdout.",
        )
        traceable = syscalls.is_permitted(pid)
    yield _source(
        "scheduler",
        scheduler.is_available(),
        "How long a build has been silent, at the first look.",
        "The kernel has no /proc/PID/sched.",
        "Leave ebwatch running: it times a silence from when it starts to watch.",
    )
    yield _memory(read_memory, traceable)
    yield _stacks(read_memory, traceable)
    yield _native_stacks(read_memory, traceable)
    yield _sampling(read_memory)
    yield _source(
        "gdb", bool(shutil.which("gdb")), "Native stacks, on request.", "gdb is not on PATH.", "Load a GDB module."
    )
    yield _source(
        "inotify",
        _has_inotify(),
        "Changes show at once.",
        "No instance is left, so logs are polled.",
        "Raise fs.inotify.max_user_instances.",
    )


def _source(name: str, available: bool, gives: str, reason: str, remedy: str) -> Source:
    return Source(name, True, gives) if available else Source(name, False, reason, remedy)


def _denial() -> str:
    scope = procfs.read_text("/proc/sys/kernel/yama/ptrace_scope").strip()
    return f"There is no ptrace permission{f' (kernel.yama.ptrace_scope is {scope})' if scope else ''}."


def _memory(read_memory: bool, traceable: bool) -> Source:
    if not read_memory:
        return Source("memory", False, "It is turned off.", "Set read_memory to true.")
    if syscalls.MACHINE not in syscalls.NAMES:
        return Source(
            "memory", False, f"The system calls of {syscalls.MACHINE} are not known.", "Run eb 4 with --trace."
        )
    return _source("memory", traceable, "The output that eb withholds, to the last byte.", _denial(), PTRACE_REMEDY)


def _stacks(read_memory: bool, traceable: bool) -> Source:
    if not read_memory:
        return Source("stack", False, "Reading memory is turned off.", "Set read_memory to true.")
    if find_py_spy() is None:
        return Source(
            "stack", False, "py-spy is not installed.", "Build it with `cargo install py-spy`, and put it on PATH."
        )
    remedy = "Run ebwatch as root, or have kernel.yama.ptrace_scope set to 0."
    return _source("stack", traceable, "Python stacks of a stuck test, through py-spy.", _denial(), remedy)


def _without_unwinding(name: str, read_memory: bool) -> Source | None:
    if not read_memory:
        return Source(name, False, "Reading memory is turned off.", "Set read_memory to true.")
    if MACHINE not in ARCHITECTURES:
        return Source(name, False, f"The registers of {MACHINE} are not known.", "Press g in the dashboard to use gdb.")
    if not helper_works(time.monotonic() + 10):
        remedy = "Install libdw1 (Debian, Ubuntu, SUSE) or elfutils-libs (RHEL)."
        return Source(name, False, "libdw.so.1 cannot be loaded.", remedy)
    return None


def _native_stacks(read_memory: bool, traceable: bool) -> Source:
    gives = "Native stacks of sleeping threads, through libdw."
    if not shutil.which("c++filt"):
        gives += " C++ and Rust names stay mangled until binutils is installed."
    return _without_unwinding("native", read_memory) or _source("native", traceable, gives, _denial(), PTRACE_REMEDY)


def _sampling(read_memory: bool) -> Source:
    if missing := _without_unwinding("perf", read_memory):
        return missing
    denial = perf.denial(os.getpid())
    level = procfs.read_text("/proc/sys/kernel/perf_event_paranoid").strip()
    if level.isdigit() and int(level) > 2:
        remedy = f"Run ebwatch as root, or have kernel.perf_event_paranoid lowered from {level} to 2."
    else:
        remedy = "In a container, allow the system call perf_event_open. Otherwise raise `ulimit -l`."
    gives = "Native stacks of running threads, through perf events."
    return _source("perf", denial is None, gives, f"Perf events cannot be used: {denial}.", remedy)


@contextlib.contextmanager
def _unrelated_process() -> Iterator[int]:
    """A process of this user that, like a running build, is no descendant of ebwatch."""
    started = subprocess.run(["/bin/sh", "-c", "sleep 30 >/dev/null 2>&1 & echo $!"], capture_output=True, check=True)
    pid = int(started.stdout)
    try:
        yield pid
    finally:
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def _has_inotify() -> bool:
    fd = ctypes.CDLL(None).inotify_init1(0)
    if fd >= 0:
        os.close(fd)
    return bool(fd >= 0)
