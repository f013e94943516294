"""Tell threads that use a CPU only to wait from those that compute."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Frame
from ebwatch.samples import ProcessSample, ThreadStack
from ebwatch.stall.measurements import Counters, Look, MemoryChange, RunningThread, WaitingThread

AGREEING_LOOKS = 3
_FEWEST_STACKS = 3
_WAITING_SHARE = 0.8  # of a thread's stacks
_YIELDING_SHARE = 0.1  # an interpreter's loop around the call takes the rest, and the kernel's part is not sampled
_SHORTEST_TURN = 50e-6  # a thread that computes keeps its CPU for milliseconds
_SHORTEST_COMPUTATION = 1e-3  # between two sleeps
_CONCLUSIVE_CPU_SECONDS = 0.02  # less, with no sleep and no read, shows only that the node is crowded
_EMPTY_READS = 20_000  # in a second of CPU, which leaves no time for anything else
_PAGES_OF_A_LOOP = 32  # counters, and an interpreter's temporary objects
_REMOTE_LAUNCHERS = ("ssh", "rsh", "srun")
_MPI_LIBRARY = lazy_regex(r"lib(?:mpi|open-pal|open-rte|pmix|uc[pstmc]\b|uct_|fabric|psm|mca_|\w+-fi\b)|mca_")
_MPI_CALL = lazy_regex(r"(?i)p?mpi_|ompi_|opal_progress")
_LOCAL_MPI_CALL = lazy_regex(r"(?i)p?mpi_(?:pack|unpack|reduce_local|type_|file_)")
_SYSTEM_LIBRARY = lazy_regex(r"lib(?:c|pthread|rt|event\w*|ibverbs|mlx\d)[-.]|ld-|.*vdso")
_SPIN_CALL = lazy_regex(r"_*(?:pthread_spin_lock|GOMP_barrier|GOMP_critical|omp_set_lock|kmpc?_\w*(?:barrier|wait))")


def waiting_thread(stack: ThreadStack) -> WaitingThread | None:
    """None if it computes."""
    total = len(stack.samples)
    in_mpi = [place for frames in stack.samples if (place := _place_in_mpi(frames))]
    if len(in_mpi) >= _WAITING_SHARE * total:
        return WaitingThread(stack.pid, stack.tid, frozenset(in_mpi), is_in_mpi=True)
    yielding = [frames for frames in stack.samples if frames and "sched_yield" in frames[0].function]
    if len(yielding) >= _YIELDING_SHARE * total:
        return WaitingThread(stack.pid, stack.tid, frozenset(_place(frames[:3]) for frames in yielding))
    spinning = [frames for frames in stack.samples if any(_SPIN_CALL.match(one.function) for one in frames[:3])]
    if len(spinning) >= _WAITING_SHARE * total:
        return WaitingThread(stack.pid, stack.tid, frozenset(_place(frames[:3]) for frames in spinning))
    return None


def has_enough_samples(stack: ThreadStack) -> bool:
    return len(stack.samples) >= _FEWEST_STACKS


def keeps_yielding(earlier: RunningThread, later: RunningThread) -> bool:
    """On a crowded node, a thread that yields gets too little CPU for its stack to be sampled."""
    turns = later.turns - earlier.turns
    is_brief = later.cpu_seconds - earlier.cpu_seconds < _SHORTEST_TURN * turns
    return turns >= _FEWEST_STACKS and is_brief and later.sleeps == earlier.sleeps


def _place(frames: Sequence[Frame]) -> str:
    return " < ".join(frame.function for frame in frames)


def _place_in_mpi(frames: Sequence[Frame]) -> str | None:
    """The call into MPI and its caller, unless the thread runs the program's own code or moves data."""
    outermost = None
    for depth, frame in enumerate(frames):
        library = os.path.basename(frame.library or "")
        if _LOCAL_MPI_CALL.match(frame.function):
            return None
        if _MPI_LIBRARY.match(library) or _MPI_CALL.match(frame.function):
            outermost = depth
        elif not _SYSTEM_LIBRARY.match(library):
            break
    return None if outermost is None else _place(frames[outermost : outermost + 2])


def stands_still(look: Look) -> bool:
    """Ranks that mostly communicate are inside MPI too, but each message changes the memory that they share."""
    changes = {change.pid: change for change in look.memory}
    threads_of = Counter(thread.pid for thread in look.waiting)
    return all(_is_unchanged(changes.get(one.pid), one, threads_of[one.pid]) for one in look.waiting)


def _is_unchanged(change: MemoryChange | None, thread: WaitingThread, waiting_threads: int) -> bool:
    if change is None or change.shared != 0:
        return False
    if waiting_threads > 1:  # they may hand work to each other through a single variable
        return change.private == 0
    if change.private is None:
        return thread.is_in_mpi
    return change.private <= _PAGES_OF_A_LOOP


class BusyWaiting:
    """Follows the running threads from sample to sample, and from look to look."""

    def __init__(self) -> None:
        self._totals: dict[int, RunningThread] = {}
        self._last_seen: dict[int, WaitingThread] = {}
        self._agreeing: Counter[int] = Counter()  # by tid, the looks in a row that found it waiting
        self._reading_nothing: set[int] = set()
        self._stacks: dict[int, ThreadStack] = {}
        self._has_remote_ranks = False
        self.sleeping_often: set[int] = set()  # they were caught between two sleeps
        self.has_passed_messages = False  # by the looks of the last sample
        self.has_computed = False  # or passed messages, at any look

    @property
    def threads(self) -> set[int]:
        """Those that only wait."""
        agreed = {tid for tid, looks in self._agreeing.items() if looks >= AGREEING_LOOKS}
        return self._reading_nothing if self._has_remote_ranks else agreed | self._reading_nothing

    @property
    def stacks(self) -> list[ThreadStack]:
        """Where those were last seen."""
        threads = self.threads
        return [stack for tid, stack in self._stacks.items() if tid in threads]

    def observe(self, processes: Sequence[ProcessSample], counters: Counters) -> None:
        self._compare_totals({thread.tid for one in processes for thread in one.threads}, counters.running)
        self.has_passed_messages = any(change.shared for look in counters.looks for change in look.memory)
        self._has_remote_ranks = any(
            os.path.basename(one.argv[0]) in _REMOTE_LAUNCHERS for one in processes if one.argv
        )
        for look in counters.looks:
            self._observe_look(look)

    def _compare_totals(self, living: set[int], running: Sequence[RunningThread]) -> None:
        """A thread stays what it was until it has run for long enough to show something else."""
        self._totals = {tid: totals for tid, totals in self._totals.items() if tid in living}
        self._stacks = {tid: stack for tid, stack in self._stacks.items() if tid in living}
        self._last_seen = {tid: thread for tid, thread in self._last_seen.items() if tid in living}
        self._reading_nothing &= {one.tid for one in running}
        self.sleeping_often &= living
        for later in running:
            tid, earlier = later.tid, self._totals.setdefault(later.tid, later)
            reads_nothing, sleeps_often = _reads_nothing(earlier, later), _sleeps_often(earlier, later)
            if reads_nothing or sleeps_often or later.cpu_seconds - earlier.cpu_seconds >= _CONCLUSIVE_CPU_SECONDS:
                self._totals[tid] = later
                _set_membership(self._reading_nothing, tid, reads_nothing)
                _set_membership(self.sleeping_often, tid, sleeps_often)

    def _observe_look(self, look: Look) -> None:
        # A process that is seen for the first time says nothing against the others.
        compared = {change.pid for change in look.memory if change.shared is not None}
        # Threads that hand work to each other may be caught in different looks.
        known = {**self._last_seen, **{thread.tid: thread for thread in look.waiting}}
        is_still = stands_still(look._replace(waiting=tuple(one for one in known.values() if one.pid in compared)))
        if look.computing or not is_still:
            self.has_computed = True
        if not is_still:
            self._agreeing.clear()
        for tid in look.computing:
            # One look that disagrees with many is chance; the next one decides.
            self._agreeing[tid] = AGREEING_LOOKS if self._agreeing[tid] > AGREEING_LOOKS else 0
        for thread in look.waiting:
            earlier = self._last_seen.get(thread.tid, thread)
            has_moved = thread.places and earlier.places and thread.places.isdisjoint(earlier.places)
            starts_anew = has_moved or thread.pid not in compared
            self._agreeing[thread.tid] = 1 if starts_anew else self._agreeing[thread.tid] + 1
        self._last_seen = {tid: thread for tid, thread in known.items() if tid not in look.computing}
        self._agreeing = +self._agreeing  # this drops the counts of 0
        self._stacks.update({stack.tid: stack for stack in look.stacks})


def _set_membership(tids: set[int], tid: int, is_member: bool) -> None:
    if is_member:
        tids.add(tid)
    else:
        tids.discard(tid)


def _reads_nothing(earlier: RunningThread, later: RunningThread) -> bool:
    reads = later.reads - earlier.reads
    return later.bytes_read == earlier.bytes_read and reads > _EMPTY_READS * (later.cpu_seconds - earlier.cpu_seconds)


def _sleeps_often(earlier: RunningThread, later: RunningThread) -> bool:
    return later.cpu_seconds - earlier.cpu_seconds < _SHORTEST_COMPUTATION * (later.sleeps - earlier.sleeps)
