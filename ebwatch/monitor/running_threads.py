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
_BETWEEN_LOOKS = 0.2
_SHORTEST_PAUSE, _LONGEST_PAUSE = 2.0, 60.0
_SHARED_BYTES = 64 << 20  # of each process
_PRIVATE_BYTES = 128 << 20  # of all together

Looks = tuple[Look, ...]


def read_totals(pid: int, tid: int) -> RunningThread | None:
    totals = counters.thread_totals(pid, tid)
    return None if totals is None else RunningThread(tid, *totals)


def _all_wait(look: Look) -> bool:
    return bool(look.waiting) and not look.computing


class RunningThreads:
    """Looks again at once while they seem to wait, and ever more seldom once it is known what they do."""

    def __init__(self, now: float, call: BackgroundCall[Looks]) -> None:
        self._call = call
        self._is_own_call = False  # and not that of an earlier silence
        self._began = self._due = now
        self._have_agreed = False
        self._memory: dict[int, tuple[Checksums | None, Checksums | None]] = {}
        self.is_first_look = True

    def poll(self, now: float, pids_by_tid: Mapping[int, int]) -> Looks:
        """The looks that have ended since the last call."""
        if not self._call.pending:
            if now < self._due or not pids_by_tid:
                return ()
            self._is_own_call = True
        wanted = 1 if self._have_agreed else AGREEING_LOOKS
        looks = self._call.run(lambda: self._look_while_they_wait(pids_by_tid, wanted), timeout=0)
        if looks is None or not self._is_own_call:
            return ()
        had_agreed, self._have_agreed = self._have_agreed, _all_wait(looks[-1]) and stands_still(looks[-1])
        pause = min(_LONGEST_PAUSE, max(_SHORTEST_PAUSE, (now - self._began) / 4))
        self._due = now if had_agreed and not self._have_agreed else now + pause
        self.is_first_look = False
        return looks

    def _look_while_they_wait(self, pids_by_tid: Mapping[int, int], wanted: int) -> Looks:
        looks = [self._look(pids_by_tid)]
        while len(looks) < wanted and _all_wait(looks[-1]) and (len(looks) == 1 or stands_still(looks[-1])):
            time.sleep(_BETWEEN_LOOKS)
            looks.append(self._look(pids_by_tid))
        return tuple(looks)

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
