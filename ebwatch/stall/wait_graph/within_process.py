"""The waiting within one process: from its main thread to the thread that everything there waits for."""

from __future__ import annotations

from collections.abc import Sequence

from ebwatch.samples import ProcessSample, Thread
from ebwatch.stall.frames import is_idle_helper, is_runtime
from ebwatch.stall.wait_graph.index import Index

_PYTHON_JOINS = ("join", "result", "_shutdown")


def thread_path(index: Index, process: ProcessSample) -> list[Thread]:
    if not process.threads:
        return [Thread(process.pid, "other")]
    path = {process.threads[0].tid: process.threads[0]}
    last, may_infer = process.threads[0], True
    while True:
        following = _owner_in(index, process, last)
        if following is None and may_infer and waits_for_own_threads(index, process, last):
            following = _likely_awaited(index, last, [one for one in process.threads if one.tid not in path])
            may_infer = False
        if following is None or following.tid in path:
            return list(path.values())
        path[following.tid] = last = following


def _owner_in(index: Index, process: ProcessSample, thread: Thread) -> Thread | None:
    if thread.owner is None or thread.owner.is_gone or index.process_of.get(thread.owner.tid) is not process:
        return None
    return index.by_tid[thread.owner.tid]


def waits_for_own_threads(index: Index, process: ProcessSample, thread: Thread) -> bool:
    """Whether any other thread could end the wait: a lock without a known owner, or an event loop's wake-up call."""
    if thread.wait == "lock":
        return thread.owner is None
    awaited = process.waited_on(thread)
    if thread.wait != "poll" or not awaited:
        return False
    return all(
        one.target == "anon_inode:[eventfd]" or [each.pid for each in index.other_end(thread, one)] == [process.pid]
        for one in awaited
    )


def _likely_awaited(index: Index, waiter: Thread, others: Sequence[Thread]) -> Thread | None:
    """A condition variable, or a lock of Python's, does not say who it waits for."""
    if not index.runs_test(waiter):
        testing = [one for one in others if index.runs_test(one)]
        if testing:
            return min(testing, key=index.is_awake)
    # A thread that only a library uses, as of a BLAS pool, is not waited for.
    own = [one for one in others if not (index.frames(one) and is_idle_helper(index.frames(one)))]
    if _is_joining(index, waiter) and len(own) == 1:
        return own[0]
    sleeping = [one for one in own if one.wait == "sleep" and one.is_timed is not False]
    if len(sleeping) < sum(one.wait == "lock" for one in own) and not _is_joining(index, waiter):
        return None
    # A test that waits for itself may well have a thread that wakes up to print a sign of life.
    if index.frames(waiter) and not _is_joining(index, waiter):
        sleeping = [one for one in sleeping if not index.is_awake(one)]
    return next(iter(sleeping), None)


def _is_joining(index: Index, thread: Thread) -> bool:
    for frame in index.frames(thread):
        if not is_runtime(frame):
            return False
        if frame.library is None and frame.function in _PYTHON_JOINS:
            return True
    return False


def lock_cycle(index: Index, process: ProcessSample) -> list[Thread]:
    """Threads that each wait for a lock that the next one holds. Some may be of other processes."""
    visited: set[int] = set()
    for thread in process.threads:
        path: list[Thread] = []
        while thread.tid not in visited and thread.owner is not None and not index.is_awake(thread):
            visited.add(thread.tid)
            path.append(thread)
            if thread.owner.is_gone or thread.owner.tid not in index.by_tid:
                path = []
                break
            thread = index.by_tid[thread.owner.tid]
        tids = [one.tid for one in path]
        if thread.tid in tids and index.process_of[thread.tid] is process:
            return path[tids.index(thread.tid) :]
    return []
