"""What a process tree does while it makes no visible progress: nothing, polling, burning CPU, or work."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ebwatch.model import ActivityKind
from ebwatch.samples import ProcessSample, ThreadStack
from ebwatch.stall.busy_waiting import BusyWaiting
from ebwatch.stall.data_flow import DataFlow, past_flows
from ebwatch.stall.keep_alive import KeepAlive, program
from ebwatch.stall.measurements import FileActivity
from ebwatch.stall.moving_average import MovingAverage

MIN_SAMPLES = 3
MIN_SECONDS = 1.0
_BUSY_LOAD = 0.2  # cores; a loop that sleeps and checks stays well below
_BUSY_SHARE = 0.03  # of the idle threshold; less is a short burst, such as a garbage collection
_WORKER_CPU_SECONDS = 0.25  # a new process that uses this much does more than check something
_STARTING_CPU = 0.02  # seconds; on a crowded node, even `sleep` queues for a long time to get them
_REMEMBERED = 2000  # commands, or files
_LOG_PAGES = 64 * 1024  # that a few new lines in a log can make dirty
_MAPPED_STEP = 256 * 1024  # a piece of code that runs for the first time brings in less
_FIRST_LOOKS_SECONDS = 30.0
_STEADY_SAMPLES = 4
_NEVER = float("-inf")

Identity = tuple[int, int]  # a process's pid and start time


class _Totals(NamedTuple):
    """The sums over all processes of one sample."""

    cpu: float
    written: int
    stored: int


def _totals_of(processes: Sequence[ProcessSample]) -> _Totals:
    return _Totals(
        sum(process.cpu_seconds + process.reaped_cpu_seconds for process in processes),
        sum(process.written for process in processes),
        sum(process.stored for process in processes),
    )


class Activity:
    """Compares each sample of silent processes with those before it."""

    def __init__(self, window: float, idle_threshold: float, with_past: bool) -> None:
        """`with_past` is for a silence that began before the watching did, and is judged by the traces that it left."""
        self._window, self._idle_threshold = window, idle_threshold
        self._with_past = with_past
        self._last_work = self._last_weak_sign = self._last_wake = _NEVER
        self._last_new_file = self._last_mapped_step = self._last_message = _NEVER
        self._forget_cpu_use()
        self._busy_waiting = BusyWaiting()
        self._has_waited = self._is_looking = False
        self._data_flow = DataFlow(window)
        self._keep_alive = KeepAlive(window)
        self._began = self._now = 0.0
        self._samples = 0
        self._cpu_seconds: dict[int, float] = {}
        self._totals: deque[_Totals] = deque(maxlen=2)
        self._most_written_elsewhere = 0  # in bytes, not counting the build's output
        self._newest_file = self._newest_directory = 0.0
        self._files_read: set[int] = set()
        self._new_commands: set[Identity] = set()
        self._times_seen: dict[Identity, int] = {}
        self._commands: set[int] = set()
        self._offsets: dict[tuple[int, int, str], int] = {}
        self._mapped: dict[Identity, int] = {}
        self._switches: dict[int, int] = {}
        self._running: set[int] = set()
        self._woke: dict[int, float] = {}
        self._counted_as_work: set[Identity] = set()
        self.cpu = 0.0

    def _forget_cpu_use(self) -> None:
        self._load, self._busy_share = MovingAverage(self._window), MovingAverage(self._idle_threshold)
        self.last_busy = _NEVER

    @property
    def established(self) -> bool:
        """Whether there are enough samples to judge by."""
        return self._samples >= MIN_SAMPLES and self._now - self._began >= MIN_SECONDS

    @property
    def may_turn_out_waiting(self) -> bool:
        return self._is_looking and self._load.mean >= _BUSY_LOAD

    @property
    def last_work(self) -> float:
        return max(self._last_work, self.trusted_until(self._last_weak_sign))

    @property
    def wants_past(self) -> bool:
        return self._with_past and (not self.established or self.may_turn_out_waiting)

    @property
    def steady(self) -> tuple[int, ...]:
        """The pids that were in several samples."""
        return tuple(pid for (pid, _), seen in self._times_seen.items() if seen >= min(self._samples, _STEADY_SAMPLES))

    @property
    def seen(self) -> set[int]:
        return {pid for pid, _ in self._times_seen}

    def with_waiting_stacks(self, stacks: Sequence[ThreadStack]) -> tuple[ThreadStack, ...]:
        """A starved thread may get no CPU while stacks are taken. If it only waits, its last look is used."""
        taken = {stack.tid for stack in stacks}
        return (*stacks, *(stack for stack in self._busy_waiting.stacks if stack.tid not in taken))

    def awake(self, within: float) -> tuple[int, ...]:
        return tuple(tid for tid, woke in self._woke.items() if self._now - woke < within)

    def trusted_until(self, weak_sign_at: float) -> float:
        """The time until which a weak sign of progress is believed."""
        since = self._keep_alive.since
        return weak_sign_at if since is None else min(weak_sign_at, since)

    def kind(self, within: float) -> ActivityKind:
        if self._now - self.last_work < within:
            return "working"
        if self._load.mean >= _BUSY_LOAD:
            return "busy"
        return "polling" if self._now - self._last_wake < within else "idle"

    def pause(self, seconds: float) -> None:
        self._last_work += seconds
        self._last_weak_sign += seconds
        self._keep_alive.pause(seconds)
        self.last_busy += seconds

    def observe(self, now: float, processes: Sequence[ProcessSample], files: FileActivity) -> None:
        elapsed = max(now - self._now, 0.01) if self._samples else 0.01
        self._now = now
        counters, wanted_past = files.counters, self.wants_past
        self._is_looking = counters.is_looking

        still_running = self._observe_threads(processes)
        self._busy_waiting.observe(processes, counters)
        waiting, cpu_for_waiting = self._observe_busy_waiting(processes)
        # On a crowded node, a thread that computes may get little of a CPU.
        starved = still_running - self._busy_waiting.threads - self._busy_waiting.sleeping_often
        if waiting and not starved:
            self._note_first_waiting()
        self._observe_messages()

        has_new_worker = self._observe_processes(processes)
        woken = {tid for tid, woke in self._woke.items() if woke == now}
        flow = self._data_flow.observe(processes, counters, woken, elapsed)
        moved_in_file = self._observe_offsets(processes, files.output_files)
        moved_in_mapping = self._observe_mappings(processes)
        moving_data = flow.pids | self._observe_reading(processes)
        ran_something_new = self._observe_new_commands(processes)

        totals = _totals_of(processes)
        if not self._samples:
            self._note_first_sample(totals, files)
        else:
            # A process collected in mid-sample is missed once, so a total must beat both of the last two.
            grown = _Totals(*(value - max(earlier) for value, *earlier in zip(totals, *self._totals)))
            self.cpu = max(0.0, grown.cpu) / elapsed
            load = max(0.0, grown.cpu - cpu_for_waiting) / elapsed
            self._keep_alive.observe(now, elapsed, processes, counters.sockets, self._woke, waiting, moving_data, load)
            busy = self._observe_load(1.0 if starved else min(load, 1.0), elapsed)
            wrote = self._wrote_files(totals, grown, files, busy)
            deleted = self._emptied_directory(files) and bool(woken)
            if flow.is_bulk or moved_in_file or moved_in_mapping or wrote or deleted or (has_new_worker and busy):
                self._last_work = now
            if moving_data or ran_something_new:
                self._last_weak_sign = now
        self._samples += 1
        self._totals.append(totals)
        if wanted_past and not self.wants_past:
            self._with_past = False
            self._infer_past_activity(processes, files, waiting)

    def _note_first_sample(self, totals: _Totals, files: FileActivity) -> None:
        self._began = self._now
        self._most_written_elsewhere = totals.written - files.output_bytes
        self._newest_file = files.newest_file or files.wall_time
        self._newest_directory = files.newest_directory or files.wall_time

    def _observe_load(self, load: float, elapsed: float) -> bool:
        self._load.add(load, elapsed)
        busy = self._load.mean >= _BUSY_LOAD and load >= _BUSY_LOAD
        self._busy_share.add(busy, elapsed)
        if busy and self._busy_share.mean >= _BUSY_SHARE:
            self.last_busy = self._now
        return busy

    def _observe_busy_waiting(self, processes: Sequence[ProcessSample]) -> tuple[set[int], float]:
        """The processes that run only to wait, and the CPU time that they have just used."""
        threads, waiting, cpu = self._busy_waiting.threads, set(), 0.0
        for process in processes if threads else ():
            tids = {thread.tid for thread in process.threads}
            if (tids & threads) and (tids & self._running) <= threads:
                waiting.add(process.pid)
                cpu += process.cpu_seconds - self._cpu_seconds.get(process.pid, process.cpu_seconds)
        self._cpu_seconds = {process.pid: process.cpu_seconds for process in processes}
        return waiting, cpu

    def _note_first_waiting(self) -> None:
        """Their CPU use so far was waiting too. On a crowded node, the looks take minutes to show that."""
        is_early = self._now - self._began < max(_FIRST_LOOKS_SECONDS, self._idle_threshold / 3)
        if is_early and not self._has_waited and not self._busy_waiting.has_computed:
            self._forget_cpu_use()
        self._has_waited = True

    def _observe_messages(self) -> None:
        """Starved ranks may stand still for a few looks, and yet pass messages from one minute to the next."""
        if self._busy_waiting.has_passed_messages:
            if self._now - self._last_message < self._idle_threshold / 3:
                self.last_busy = self._now
            self._last_message = self._now

    def _observe_threads(self, processes: Sequence[ProcessSample]) -> set[int]:
        """The threads that wanted a CPU in both samples, for more than to start a program."""
        threads = [thread for process in processes for thread in process.threads]
        woke = {}
        for thread in threads:
            if self._samples and (thread.wait == "running" or self._switches.get(thread.tid) != thread.switches):
                woke[thread.tid] = self._last_wake = self._now
            elif thread.tid in self._woke:
                woke[thread.tid] = self._woke[thread.tid]
            elif thread.asleep_for is not None:
                woke[thread.tid] = self._now - thread.asleep_for
                self._last_wake = max(self._last_wake, woke[thread.tid])
        running, earlier = {thread.tid for thread in threads if thread.wait == "running"}, self._running
        self._woke, self._running = woke, running
        self._switches = {thread.tid: thread.switches for thread in threads}
        starting = {one.tid for process in processes if process.cpu_seconds < _STARTING_CPU for one in process.threads}
        return (running & earlier) - starting

    def _observe_processes(self, processes: Sequence[ProcessSample]) -> bool:
        """Whether a process has appeared that does something new, or has turned out to do a lot."""
        times_seen, found = {}, False
        if len(self._commands) > _REMEMBERED:
            self._commands.clear()
        for process in processes:
            identity, command = (process.pid, process.start_ticks), hash(process.argv)
            times_seen[identity] = self._times_seen.get(identity, 0) + 1
            is_worker = command not in self._commands or process.cpu_seconds >= _WORKER_CPU_SECONDS
            if self._samples and command not in self._commands and times_seen[identity] == 1:
                self._new_commands.add(identity)
            if not self._samples or (is_worker and identity not in self._counted_as_work):
                self._counted_as_work.add(identity)
                found = True
            self._commands.add(command)
        self._times_seen = times_seen
        self._counted_as_work &= times_seen.keys()
        return found

    def _observe_new_commands(self, processes: Sequence[ProcessSample]) -> bool:
        """Whether a command that was not run before has lasted longer than a check does."""
        self._new_commands &= self._times_seen.keys()
        lasted = {identity for identity in self._new_commands if self._times_seen[identity] > 1}
        self._new_commands -= lasted
        return any((one.pid, one.start_ticks) in lasted and program(one) not in ("sleep", "") for one in processes)

    def _observe_reading(self, processes: Sequence[ProcessSample]) -> set[int]:
        """The processes that go from file to file, where a loop that checks something reads the same ones."""
        if len(self._files_read) > _REMEMBERED:
            self._files_read.clear()
        found = set()
        for process in processes:
            paths = {hash(one.target) for one in process.descriptors if one.is_file and not one.writable}
            if self._times_seen[process.pid, process.start_ticks] > 1 and not paths <= self._files_read:
                found.add(process.pid)
            self._files_read |= paths
        is_repeated = self._now - self._last_new_file <= self._window
        if found:
            self._last_new_file = self._now
        return found if is_repeated else set()

    def _observe_offsets(self, processes: Sequence[ProcessSample], output_files: Collection[str]) -> bool:
        """Whether a file that stays open is being read or written further than before."""
        offsets = {
            (process.pid, one.fd, one.target): one.offset
            for process in processes
            for one in process.descriptors
            if one.is_file and one.target not in output_files
        }
        moved = any(offset > self._offsets.get(key, offset) for key, offset in offsets.items())
        self._offsets = {key: max(offset, self._offsets.get(key, 0)) for key, offset in offsets.items()}
        return moved

    def _observe_mappings(self, processes: Sequence[ProcessSample]) -> bool:
        """Whether a process goes further through a mapped file, which takes no `read` or `write`."""
        marks, found = {}, False
        for process in processes:
            identity = (process.pid, process.start_ticks)
            mark = self._mapped.get(identity, 0)
            loads_libraries = not mark or self._times_seen[identity] <= MIN_SAMPLES
            further = process.mapped >= mark + _MAPPED_STEP
            marks[identity] = process.mapped if further or loads_libraries else mark
            found = found or (further and not loads_libraries)
        self._mapped = marks
        # One step may be code that runs late, or the pages that were read for a stack trace.
        is_repeated = self._now - self._last_mapped_step <= self._idle_threshold
        if found:
            self._last_mapped_step = self._now
        return found and is_repeated

    def _wrote_files(self, totals: _Totals, grown: _Totals, files: FileActivity, busy: bool) -> bool:
        elsewhere = totals.written - files.output_bytes
        may_write_mapping = busy and grown.written <= 0  # the kernel does not count that as written
        wrote = elsewhere > self._most_written_elsewhere or may_write_mapping
        if grown.written < 0 or elsewhere > self._most_written_elsewhere:
            self._most_written_elsewhere = elsewhere
        changed = files.newest_file is not None and files.newest_file > self._newest_file
        self._newest_file = max(self._newest_file, files.newest_file or 0.0)
        # Pipes and /dev/null count as written too. tmpfs does not count as stored, but its files change.
        return wrote and (grown.stored > (_LOG_PAGES if files.has_retry_log else 0) or changed)

    def _emptied_directory(self, files: FileActivity) -> bool:
        earlier = self._newest_directory
        self._newest_directory = max(earlier, files.newest_directory or 0)
        return self._newest_directory > earlier

    def _infer_past_activity(
        self, processes: Sequence[ProcessSample], files: FileActivity, waiting: Collection[int]
    ) -> None:
        """From file times, sockets and CPU totals, since nothing was sampled before the watching began."""
        now = self._now
        if files.newest_file is not None:
            changed = now - max(0.0, files.wall_time - files.newest_file)
            if changed <= self._last_wake + 1 and any(process.written or process.stored for process in processes):
                self._last_work = max(self._last_work, changed)
        if files.newest_directory is not None:
            changed = now - max(0.0, files.wall_time - files.newest_directory)
            self._last_work = max(self._last_work, min(changed, self._last_wake))
        self._last_weak_sign = max(
            [self._last_weak_sign, *past_flows(now, processes, files.counters.sockets, self._woke)]
        )
        for process in processes:
            if process.pid not in waiting and process.cpu_seconds >= max(_WORKER_CPU_SECONDS, _BUSY_LOAD * process.age):
                self._last_work = max(self._last_work, now - process.age)
                self.last_busy = max([self.last_busy, *(self._woke.get(one.tid, now) for one in process.threads)])
