"""Look now and then at where the running threads of silent processes are."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ebwatch.base.background import BackgroundCall
from ebwatch.samples import ThreadStack
from ebwatch.stall.busy_waiting import AGREEING_LOOKS, has_enough_samples, keeps_yielding, stands_still, waiting_thread
from ebwatch.stall.measurements import Look, MemoryChange, RunningThread, WaitingThread
from ebwatch.system import counters, procfs
from ebwatch.system.page_checksums import Checksums, changed_pages, checksums

if TYPE_CHECKING:
    from ebwatch.system.stacks import Frames

_SHORTEST_LOOK, _LONGEST_LOOK = 2.0, 18.0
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


def _has_not_slept(earlier: RunningThread | None, later: RunningThread | None) -> bool:
    return earlier is not None and later is not None and earlier.sleeps == later.sleeps


class RunningThreads:
    """Looks again at once while they seem to wait, and ever more seldom once it is known what they do."""

    def __init__(self, now: float, call: BackgroundCall[Looks]) -> None:
        self._call = call
        self._is_own_call = False  # and not that of an earlier silence
        self._began = self._due = now
        self._have_agreed = False
        self._memory: dict[int, tuple[Checksums | None, Checksums | None]] = {}
        self._totals: dict[int, RunningThread | None] = {}  # at the end of the last look
        self._saved: dict[int, tuple[Frames, ...]] = {}
        self._look_seconds = _SHORTEST_LOOK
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
        from ebwatch.system import stacks  # see `stall_modules`

        before = {tid: read_totals(pid, tid) for tid, pid in pids_by_tid.items()}
        threads = [(pid, tid) for tid, pid in pids_by_tid.items()]
        taken = stacks.sample_running(threads, time.monotonic() + self._look_seconds)
        last, self._totals = self._totals, {tid: read_totals(pid, tid) for pid, tid in threads}
        never_slept = {tid for tid, totals in self._totals.items() if _has_not_slept(before[tid], totals)}
        sampled = self._add_up(taken, never_slept)
        waiting, computing, is_starved = [], [], False
        for pid, tid in threads:
            if tid not in sampled:
                later = self._totals[tid]
                if later and any(
                    earlier and keeps_yielding(earlier, later) for earlier in (before[tid], last.get(tid))
                ):
                    waiting.append(WaitingThread(pid, tid, frozenset()))
                elif later:
                    is_starved = True
            elif found := waiting_thread(sampled[tid]):
                waiting.append(found)
            else:
                computing.append(tid)
        if is_starved:  # on a crowded node, both the thread and the unwinding need more time
            self._look_seconds = min(_LONGEST_LOOK, 3 * self._look_seconds)
        memory = self._compare_memory({one.pid for one in waiting})
        places = tuple(sampled[one.tid] for one in waiting if one.tid in sampled)
        return Look(tuple(waiting), tuple(computing), memory, places)

    def _add_up(self, taken: Sequence[ThreadStack], never_slept: set[int]) -> dict[int, ThreadStack]:
        """The stacks that have enough samples. Those of a starved thread are saved up from look to look."""
        self._saved = {tid: samples for tid, samples in self._saved.items() if tid in never_slept}
        sampled = {}
        for stack in taken:
            samples = (*self._saved.pop(stack.tid, ()), *stack.samples)
            if has_enough_samples(whole := ThreadStack(stack.pid, stack.tid, samples)):
                sampled[stack.tid] = whole
            elif stack.tid in never_slept:
                self._saved[stack.tid] = samples
        return sampled

    def _compare_memory(self, pids: set[int]) -> tuple[MemoryChange, ...]:
        kept = {pid: sums for pid, sums in self._memory.items() if procfs.stat(pid)}
        changes = []
        for pid in pids:
            old_shared, old_private = kept.get(pid, (None, None))
            shared, private = checksums(pid, True, _SHARED_BYTES), checksums(pid, False, _PRIVATE_BYTES // len(pids))
            changes.append(MemoryChange(pid, changed_pages(old_shared, shared), changed_pages(old_private, private)))
            kept[pid] = shared, private
        self._memory = kept
        return tuple(changes)
