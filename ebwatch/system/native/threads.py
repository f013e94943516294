"""The native frames of threads: copy their stacks, have the helper unwind them, and demangle the names."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import pickle
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import ebwatch
from ebwatch.base.background import Task
from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe
from ebwatch.model import Frame
from ebwatch.system.native import capture, goroutines, perf
from ebwatch.system.native.copies import ARCHITECTURES, MACHINE, Owner, ProcessCopy, Symbol
from ebwatch.system.native.programs import demangle, output_of

_HEAD_START_SECONDS = 0.2  # of one process's copy, before the next is started beside it
_LONGEST_SAMPLING_SECONDS = 1.5
_COMPILERS_SUFFIX = lazy_regex(r"\A(\w+)(?:\.(?:constprop|isra|part|cold|lto_priv|llvm|\d+))+\Z")
START_HELPER = "import sys; sys.path.append(sys.argv[1]); from ebwatch.system.native.helper import main; main()"
# Reading the memory of a process can block while it waits for a dead mount. It is then not read again.
_blocked_copies: dict[int, Task[ProcessCopy]] = {}
Thread = tuple[int, int]  # pid and tid


class NativeThread(NamedTuple):
    """The frames of each look at a thread, and its registers if it slept."""

    samples: tuple[tuple[Frame, ...], ...]
    sleeping_at: dict[int, int] | None


def native_threads(tids_by_pid: Mapping[int, Sequence[int]], deadline: float, busy: bool) -> dict[Thread, NativeThread]:
    """With `busy`, a thread is sampled even if it sleeps at this moment. Without it, goroutines are added."""
    if MACHINE not in ARCHITECTURES:
        return {}
    processes = list(_copy_processes(tids_by_pid, not busy, _share_of(deadline, 0.4)))
    copies = {(process.pid, tid): taken for process in processes for tid, taken in process.threads.items()}
    sampling_deadline = _share_of(deadline, 0.4)
    if not busy:
        sampling_deadline = min(sampling_deadline, time.monotonic() + _LONGEST_SAMPLING_SECONDS)
    sampled = perf.sample([tid for (_, tid), taken in copies.items() if busy or not taken], sampling_deadline)
    for (_, tid), taken in copies.items():
        taken[:] = sampled.get(tid, taken)
    symbols = dict(_unwind(processes, _share_of(deadline, 0.85)))
    distinct = {symbol for samples in symbols.values() for sample in samples for symbol in sample}
    names = demangle((symbol[0] for symbol in distinct), deadline)
    frames = {symbol: _frame(symbol, names) for symbol in distinct}
    return {
        (pid, tid): NativeThread(
            tuple(tuple(frames[symbol] for symbol in sample) for sample in samples),
            None if tid in sampled else copies[pid, tid][0].registers,
        )
        for (pid, tid), samples in symbols.items()
    }


def _share_of(deadline: float, share: float) -> float:
    now = time.monotonic()
    return now + (deadline - now) * share


def _frame(symbol: Symbol, names: Mapping[str, str]) -> Frame:
    function, file, line, library = symbol
    name = _COMPILERS_SUFFIX.sub(r"\1", names.get(function, function))
    return Frame(safe(name, 200), file and safe(file, 300), line, safe(library, 100))


def _copy_processes(
    tids_by_pid: Mapping[int, Sequence[int]], with_goroutines: bool, deadline: float
) -> Iterator[ProcessCopy]:
    for pid, earlier in list(_blocked_copies.items()):
        if earlier.wait():
            _blocked_copies.pop(pid, None)
    tasks, last_start = {}, _share_of(deadline, 0.8)
    for pid, tids in tids_by_pid.items():
        if pid not in _blocked_copies and time.monotonic() < last_start:
            copy = functools.partial(_copy_process, pid, tids, with_goroutines, last_start)
            tasks[pid] = Task(copy).start("copy-stacks")
            tasks[pid].wait(min(_HEAD_START_SECONDS, (last_start - time.monotonic()) / 4))
    for pid, task in tasks.items():
        if task.wait(deadline - time.monotonic()):
            yield task.result()
        else:
            _blocked_copies[pid] = task


def _copy_process(pid: int, tids: Sequence[int], with_goroutines: bool, deadline: float) -> ProcessCopy:
    living = next((tid for tid in tids if capture.is_alive(pid, tid)), None)
    if living is None or not (mappings := capture.code_mappings(pid, living)):
        return ProcessCopy(pid, (), pid, {})
    in_time = (tid for tid in tids if time.monotonic() < deadline and capture.is_alive(pid, tid))
    copies = {tid: capture.copy_sleeping(pid, tid) for tid in in_time}
    if with_goroutines and time.monotonic() < deadline:
        copies.update({-number: copy for number, copy in enumerate(goroutines.copy_waiting(pid), 1)})
    return ProcessCopy(pid, mappings, living, {tid: [copy] if copy else [] for tid, copy in copies.items()})


def _unwind(processes: Sequence[ProcessCopy], deadline: float) -> Iterator[tuple[Thread, list[list[Symbol]]]]:
    by_owner: dict[Owner | None, list[ProcessCopy]] = {}
    for process in processes:
        if threads := {tid: copies for tid, copies in process.threads.items() if copies}:
            with contextlib.suppress(ProcessLookupError):
                by_owner.setdefault(capture.other_owner(process.pid), []).append(process._replace(threads=threads))
    for owner, remaining in by_owner.items():
        while remaining and time.monotonic() < deadline:
            lines = _run_helper(owner, remaining, deadline)
            if not lines:  # the first says that the helper works
                return
            asked = [(process.pid, tid) for process in remaining for tid in process.threads]
            for thread, line in zip(asked, lines[1:]):
                yield thread, [list(map(tuple, sample)) for sample in json.loads(line)]
            # If it ended early, the first process without an answer made it crash.
            unanswered = list(dict.fromkeys(pid for pid, _ in asked[len(lines) - 1 :]))
            remaining = [process for process in remaining if process.pid in unanswered[1:]]


def _run_helper(owner: Owner | None, processes: Sequence[ProcessCopy], deadline: float) -> list[str]:
    command = [sys.executable, "-I", "-S", "-c", START_HELPER, os.path.dirname(ebwatch.__path__[0])]
    request = pickle.dumps((max(deadline - time.monotonic(), 0), owner, processes))
    return output_of(command, deadline, request, cwd="/", start_new_session=True).split("\n")[:-1]


def helper_works(deadline: float) -> bool:
    """Whether it starts and finds a libdw that it can use."""
    return bool(_run_helper(None, (), deadline))
