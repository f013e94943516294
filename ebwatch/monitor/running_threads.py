"""Look now and then at where the running threads of silent processes are."""

from __future__ import annotations

import time
from collections.abc import Mapping

from ebwatch.base.background import BackgroundCall
from ebwatch.stall.busy_waiting import AGREEING_LOOKS, gives_way, is_telling, stands_still, waiting_thread
from ebwatch.stall.measurements import Look, MemoryChange, RunningThread, WaitingThread
from ebwatch.system import counters, stacks
from ebwatch.system.page_checksums import Checksums, changed_pages, checksums

_SAMPLING_SECONDS = 2.0
_HURRIED_SECONDS = 0.7  # that a poll waits for a look, when the silence is already long
_LONGEST_PAUSE = 60.0
_SHARED_BYTES = 64 << 20  # of each process
_PRIVATE_BYTES = 128 << 20  # of all together


def read_totals(pid: int, tid: int) -> RunningThread | None:
    totals = counters.thread_totals(pid, tid)
    return None if totals is None else RunningThread(tid, *totals)


class RunningThreads:
    """Looks again at once while they seem to wait, and ever more seldom once it is known what they do."""

    def __init__(self, now: float, call: BackgroundCall[Look]) -> None:
        self._call = call
        self._is_own_call = False  # and not that of an earlier silence
        self._began = self._due = now
        self._waiting_looks = 0
        self._memory: dict[int, tuple[Checksums | None, Checksums | None]] = {}
        self.is_looking = True

    def poll(self, now: float, pids_by_tid: Mapping[int, int], in_a_hurry: bool) -> Look | None:
        """A look that has ended since the last call."""
        if not self._call.pending:
            if now < self._due or not pids_by_tid:
                return None
            self._is_own_call = True
        look = self._call.run(lambda: self._look(pids_by_tid), _HURRIED_SECONDS if in_a_hurry else 0)
        if look is None or not self._is_own_call:
            return None
        had_agreed = self._waiting_looks >= AGREEING_LOOKS
        seems_to_wait = bool(look.waiting) and not look.computing and (stands_still(look) or not self._waiting_looks)
        self._waiting_looks = self._waiting_looks + 1 if seems_to_wait else 0
        self.is_looking = seems_to_wait and self._waiting_looks < AGREEING_LOOKS
        is_urgent = self.is_looking or (had_agreed and not seems_to_wait)
        self._due = now if is_urgent else now + min(_LONGEST_PAUSE, max(2.0, (now - self._began) / 4))
        return look

    def _look(self, pids_by_tid: Mapping[int, int]) -> Look:
        before = {tid: read_totals(pid, tid) for tid, pid in pids_by_tid.items()}
        threads = [(pid, tid) for tid, pid in pids_by_tid.items()]
        taken = stacks.sample_running(threads, time.monotonic() + _SAMPLING_SECONDS)
        telling = {stack.tid: stack for stack in taken if is_telling(stack)}
        waiting, computing = [], []
        for pid, tid in threads:
            if tid not in telling:
                earlier, later = before[tid], read_totals(pid, tid)
                if earlier and later and gives_way(earlier, later):
                    waiting.append(WaitingThread(pid, tid, frozenset()))
            elif found := waiting_thread(telling[tid]):
                waiting.append(found)
            else:
                computing.append(tid)
        return Look(tuple(waiting), tuple(computing), self._compare_memory({one.pid for one in waiting}, pids_by_tid))

    def _compare_memory(self, pids: set[int], pids_by_tid: Mapping[int, int]) -> tuple[MemoryChange, ...]:
        kept = {pid: sums for pid, sums in self._memory.items() if pid in pids_by_tid.values()}
        changes = []
        for pid in pids:
            shared, private = kept.get(pid, (None, None))
            kept[pid] = checksums(pid, True, _SHARED_BYTES), checksums(pid, False, _PRIVATE_BYTES // len(pids))
            changes.append(MemoryChange(pid, changed_pages(shared, kept[pid][0]), changed_pages(private, kept[pid][1])))
        self._memory = kept
        return tuple(changes)
