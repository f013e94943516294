"""Stacks of running processes. Only `native_stacks`, which uses gdb, stops them."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import Sequence

from ebwatch.base.acting_user import acting_as
from ebwatch.base.background import Task
from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe
from ebwatch.model import Frame
from ebwatch.samples import ThreadStack
from ebwatch.system import procfs
from ebwatch.system.native import capture, python
from ebwatch.system.native.programs import output_as
from ebwatch.system.native.python import find_py_spy as find_py_spy
from ebwatch.system.native.threads import NativeThread, Thread, native_threads

Frames = tuple[Frame, ...]
_MAX_FRAMES = 100
_MAX_THREADS, _MAX_THREADS_OF_PROCESS = 512, 128
_THREADS_KEPT_FOR_EACH = 4  # of the processes that have not had their turn
_RESERVE_SECONDS = 0.1  # to hand over what was found by the deadline
# The lookaheads only save time: no retry after more of the spaces, or at a later parenthesis, can match.
_GDB_FRAME = lazy_regex(
    r"#\d+ +(?! {3})(?:0x[0-9a-f]+ in )?(.(?:(?! \().){0,299}) \(.*?\)(?: (?:at|from) (\S+?)(?::(\d+))?)?$"
)


# Root copies the stacks, and starts the helpers that then take the rights of the process's owner.
@acting_as(None)
def take_stacks(pids: Sequence[int], deadline: float) -> tuple[ThreadStack, ...]:
    """The native and Python frames of every thread, as far as they can be read by the deadline. Earlier pids first."""
    tids_by_pid = _choose_threads(pids)
    native: dict[Thread, NativeThread] = {}
    interpreted: dict[int, dict[int, Frames]] = {}
    ranks: dict[int, int | None] = {}

    def read_python() -> None:
        for pid in tids_by_pid:
            interpreted[pid] = python.frames_by_tid(pid, deadline - _RESERVE_SECONDS)
        for pid, frames in interpreted.items():
            ranks[pid] = python.rank_argument(pid, frames.get(pid, ()), deadline - _RESERVE_SECONDS)

    with contextlib.suppress(RuntimeError):  # no thread can be started
        reading = Task(read_python).start("python-stacks")
        native = _native_by(deadline, tids_by_pid, busy=False)
        if reading.wait(max(0.0, deadline - time.monotonic())):
            reading.result()
    stacks = []
    for pid, tids in tids_by_pid.items():
        frames = interpreted.get(pid, {})
        goroutines = [tid for owner, tid in native if owner == pid and tid < 0]
        for tid in dict.fromkeys([*tids, *goroutines, *list(frames)[:_MAX_THREADS_OF_PROCESS]]):
            if samples := _merged(pid, tid, native.get((pid, tid)), frames.get(tid, ())):
                stacks.append(ThreadStack(pid, tid, samples, ranks.get(pid)))
    return tuple(stacks)


@acting_as(None)
def sample_running(threads: Sequence[tuple[int, int]], deadline: float) -> tuple[ThreadStack, ...]:
    """Several looks at the native frames of each (pid, tid). One look at a thread that has gone to sleep."""
    chosen = list(dict.fromkeys(threads))[:_MAX_THREADS]
    tids_by_pid: dict[int, list[int]] = {}
    for pid, tid in chosen:
        tids_by_pid.setdefault(pid, []).append(tid)
    try:
        native = _native_by(deadline, tids_by_pid, busy=True)
    except RuntimeError:  # no thread can be started
        return ()
    return tuple(ThreadStack(pid, tid, native[pid, tid].samples) for pid, tid in chosen if (pid, tid) in native)


def _choose_threads(pids: Sequence[int]) -> dict[int, list[int]]:
    """Every process gets a share, so that one with a large pool does not crowd out the other ranks."""
    chosen = list(dict.fromkeys(pids))[:_MAX_THREADS]
    tids_by_pid, left = {}, _MAX_THREADS
    for number, pid in enumerate(chosen, 1):
        later = len(chosen) - number
        share = min(_MAX_THREADS_OF_PROCESS, max(left - _THREADS_KEPT_FOR_EACH * later, left // (later + 1)))
        tids = procfs.numbered_entries(f"/proc/{pid}/task")  # the main thread comes first
        # A pool is started early, and a test's own threads late.
        oldest = (share + 1) // 2
        tids_by_pid[pid] = tids if len(tids) <= share else tids[:oldest] + tids[len(tids) - (share - oldest) :]
        left -= len(tids_by_pid[pid])
    return tids_by_pid


def _native_by(deadline: float, tids_by_pid: dict[int, list[int]], busy: bool) -> dict[Thread, NativeThread]:
    """On another thread, because a helper that reads a dead mount may not even end when it is killed."""
    task = Task(lambda: native_threads(tids_by_pid, deadline - _RESERVE_SECONDS, busy)).start("native-stacks")
    return task.result() if task.wait(max(0.0, deadline - time.monotonic())) else {}


def _merged(pid: int, tid: int, native: NativeThread | None, interpreted: Frames) -> tuple[Frames, ...]:
    if native is None:
        return (interpreted,) if interpreted else ()
    if interpreted and native.sleeping_at not in (None, capture.sleeping_registers(pid, tid)):
        return (interpreted,)  # it has moved on, so the two halves are from different places
    return tuple(_with_thread_name(pid, tid, python.merge(sample, interpreted)) for sample in native.samples)


def _with_thread_name(pid: int, tid: int, frames: Frames) -> Frames:
    """Rust names a thread after its test, whose own frame may have been optimised away."""
    is_rust_test = tid != pid and any(frame.function.startswith("test::run_test") for frame in frames)
    if is_rust_test and (thread := procfs.stat(pid, tid)):
        return (*frames, Frame(safe(thread.name), None, None, "[thread]"))
    return frames


def native_stacks(pid: int, deadline: float) -> list[Frames]:
    """This stops the process while gdb is attached. Arguments are left out, since they can hold secrets."""
    settings = ("set debuginfod enabled off", "set auto-load off", "set print frame-arguments none", "set width 0")
    try:
        owner = capture.other_owner(pid)  # who chose the libraries that gdb opens
    except ProcessLookupError:
        return []
    command = [
        shutil.which("gdb") or "gdb",
        "-nx",
        "-batch",
        *(word for setting in settings for word in ("-iex", setting)),
    ]
    output = output_as(owner, [*command, "-p", str(pid), "-ex", f"thread apply all bt {_MAX_FRAMES}"], deadline)
    threads = (map(_GDB_FRAME.match, section.splitlines()) for section in output.split("\nThread ")[1:])
    return [tuple(_gdb_frame(*line.groups()) for line in lines if line) for lines in threads]


def _gdb_frame(function: str, file: str | None, line: str | None) -> Frame:
    return Frame(safe(function), file and safe(file), int(line) if line else None)
