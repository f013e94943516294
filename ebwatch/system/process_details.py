"""The details of a silent process: its threads, file descriptors and writes. Only /proc is read."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence

from ebwatch.samples import Descriptor, ProcessSample, Thread, Wait
from ebwatch.system import futexes, procfs, syscalls, waits
from ebwatch.system.memory import Memory, open_memory
from ebwatch.system.scheduler import SchedulerClock

MAX_THREADS = 1024
MAX_DESCRIPTORS = 256
_NO_MEMORY = Memory(-1)
_STATE_WAITS: dict[str, Wait] = {"R": "running", "D": "disk", "T": "stopped", "t": "stopped"}


def read_details(process: ProcessSample, clock: SchedulerClock | None, may_read_memory: bool) -> ProcessSample:
    pid = process.pid
    io = procfs.counters(f"/proc/{pid}/io")
    written, stored = io.get("wchar", 0), io.get("write_bytes", 0)
    if process.state == "Z":
        return process._replace(written=written, stored=stored)
    pages = (procfs.read(f"/proc/{pid}/statm") or b"").split()
    open_files = descriptors(pid)
    tids = procfs.numbered_entries(f"/proc/{pid}/task")[:MAX_THREADS] if process.thread_count > 1 else [pid]
    # Opening the memory of a process that waits for a disk can block.
    may_open = may_read_memory and process.state != "D"
    with open_memory(pid) if may_open else contextlib.nullcontext(_NO_MEMORY) as memory:
        threads = tuple(filter(None, (_thread(pid, tid, open_files, clock, memory) for tid in tids)))
    return process._replace(
        written=written,
        stored=stored,
        mapped=int(pages[2]) * procfs.PAGE_SIZE if pages else 0,
        cwd=procfs.link(f"/proc/{pid}/cwd"),
        descriptors=open_files,
        threads=threads,
    )


def descriptor(pid: int, fd: int) -> Descriptor | None:
    target = procfs.link(f"/proc/{pid}/fd/{fd}")
    info = procfs.counters(f"/proc/{pid}/fdinfo/{fd}")
    if target is None or "flags" not in info:
        return None
    access = int(str(info["flags"]), 8) & os.O_ACCMODE  # the kernel writes the flags in octal
    return Descriptor(fd, target, access != os.O_WRONLY, access != os.O_RDONLY, info.get("pos", 0), info.get("ino"))


def descriptors(pid: int) -> tuple[Descriptor, ...]:
    fds = procfs.numbered_entries(f"/proc/{pid}/fd")
    # The newest are the likeliest to be waited on.
    chosen = fds if len(fds) <= MAX_DESCRIPTORS else fds[: MAX_DESCRIPTORS // 2] + fds[-MAX_DESCRIPTORS // 2 :]
    return tuple(one for fd in chosen if (one := descriptor(pid, fd)))


def _thread(
    pid: int, tid: int, open_files: Sequence[Descriptor], clock: SchedulerClock | None, memory: Memory
) -> Thread | None:
    stat = procfs.stat(pid, tid)
    if stat is None or stat.state in "ZX":
        return None
    task = f"/proc/{pid}/task/{tid}"
    switches = _context_switches(task)
    asleep_for = clock.asleep_for(pid, tid) if clock else None
    if stat.state == "R":
        return Thread(tid, "running", switches=switches, asleep_for=asleep_for)
    wchan = procfs.read(f"{task}/wchan") or b""
    call = syscalls.current(pid, tid)
    wait, fds = waits.by_wchan(wchan, open_files)
    if stat.state != "S":
        memory = _NO_MEMORY
    if call and (exact := waits.by_syscall(pid, call, memory)):
        wait, exact_fds = exact
        if exact_fds is not None:
            fds = exact_fds
    name = call.name if call and call.name and stat.state != "D" else wchan.decode("ascii", "replace").strip("0\n")
    is_timed = waits.is_timed(wait, call)
    if is_timed is False and fds:
        is_timed = waits.has_running_timer(pid, (one for one in open_files if one.fd in fds))
    lock = futexes.read_lock(pid, call, memory) if call and wait == "lock" else futexes.Lock()
    return Thread(
        tid,
        _STATE_WAITS.get(stat.state, wait),
        fds,
        name,
        lock.is_shared,
        switches,
        asleep_for,
        is_timed=None if stat.state == "D" else is_timed,
        address=lock.address,
        owner=lock.owner,
        is_semaphore=lock.is_semaphore,
        child=waits.awaited_child(call) if call and call.name and wait == "child" else None,
    )


def _context_switches(task: str) -> int:
    """schedstat is cheaper to read than status, but a kernel may leave it at zero."""
    schedule = (procfs.read(f"{task}/schedstat") or b"").split()
    if len(schedule) == 3 and (turns_on_a_cpu := int(schedule[2])):
        return turns_on_a_cpu
    status = procfs.counters(f"{task}/status")
    return status.get("voluntary_ctxt_switches", 0) + status.get("nonvoluntary_ctxt_switches", 0)
