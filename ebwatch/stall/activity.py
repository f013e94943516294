"""What a process tree does while it makes no visible progress: nothing, polling, burning CPU, or work."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ebwatch.model import ActivityKind
from ebwatch.samples import ProcessSample

MIN_SAMPLES = 3
MIN_SECONDS = 1.0
_BUSY_LOAD = 0.2  # cores; a loop that sleeps and checks stays well below
_WORKER_CPU_SECONDS = 0.25  # a new process that uses this much is no mere check
_REMEMBERED_COMMANDS = 2000
_MAPPED_STEP = 256 * 1024  # a piece of code that runs for the first time brings in less

Identity = tuple[int, int]


class FileActivity(NamedTuple):
    """What is known of the processes' effects, apart from the samples themselves."""

    output_bytes: int = 0  # of the build's own output so far, which is judged as text and not as work
    output_files: Collection[str] = ()
    newest_file: float | None = None  # the latest modification time among the files that they may be writing
    wall_time: float = 0.0


class _Totals(NamedTuple):
    """The sums over all processes of one sample."""

    cpu: float
    written: int
    stored: int


class Activity:
    """Compares each sample of silent processes with those before it."""

    def __init__(self, window: float, with_past: bool) -> None:
        """`with_past` is for a silence that began before the watching did, and is judged by the traces that it left."""
        self._window = window
        self._with_past = with_past
        self.last_work = self.last_busy = self._last_wake = float("-inf")
        self._first = self._now = 0.0
        self._samples = 0
        self._loads: deque[tuple[float, float]] = deque()
        self._totals: deque[_Totals] = deque(maxlen=2)
        self._most_unexplained = 0
        self._newest_file = 0.0
        self._times_seen: dict[Identity, int] = {}
        self._commands: set[int] = set()
        self._offsets: dict[tuple[int, int, str], int] = {}
        self._mapped: dict[Identity, int] = {}
        self._switches: dict[int, int] = {}
        self._running: set[int] = set()
        self._woke: dict[int, float] = {}
        self._counted_as_work: set[Identity] = set()
        self.cpu = 0.0

    @property
    def established(self) -> bool:
        return self._samples >= MIN_SAMPLES and self._now - self._first >= MIN_SECONDS

    @property
    def load(self) -> float:
        return sum(load for _, load in self._loads) / len(self._loads) if self._loads else 0.0

    @property
    def wants_past(self) -> bool:
        return self._with_past

    @property
    def steady(self) -> tuple[int, ...]:
        return tuple(pid for (pid, _), seen in self._times_seen.items() if seen >= min(self._samples, 4))

    @property
    def seen(self) -> set[int]:
        return {pid for pid, _ in self._times_seen}

    def awake(self, within: float) -> tuple[int, ...]:
        return tuple(tid for tid, woke in self._woke.items() if self._now - woke < within)

    def kind(self, within: float) -> ActivityKind:
        if self._now - self.last_work < within:
            return "working"
        if self.load >= _BUSY_LOAD:
            return "busy"
        return "polling" if self._now - self._last_wake < within else "idle"

    def shift(self, seconds: float) -> None:
        self.last_work += seconds
        self.last_busy += seconds

    def observe(self, now: float, processes: Sequence[ProcessSample], files: FileActivity) -> None:
        totals = _Totals(
            sum(process.cpu_seconds + process.reaped_cpu_seconds for process in processes),
            sum(process.written for process in processes),
            sum(process.stored for process in processes),
        )
        elapsed, self._now = now - self._now, now
        still_running = self._observe_threads(processes)
        new_workers = self._observe_processes(processes)
        moved = self._observe_offsets(processes, files.output_files)
        mapped = self._observe_mappings(processes)
        if not self._samples:
            self._first = now
            self._most_unexplained = totals.written - files.output_bytes
            self._newest_file = files.newest_file or files.wall_time
        else:
            # A process collected in mid-sample is missed once, so a total must beat both of the last two.
            grown = _Totals(*(value - max(earlier) for value, *earlier in zip(totals, *self._totals)))
            self.cpu = max(0.0, grown.cpu) / max(elapsed, 0.01)
            busy = self._observe_load(max(self.cpu, 1.0 if still_running else 0.0))
            if self._wrote_files(totals, grown, files, busy) or moved or mapped or (new_workers and busy):
                self.last_work = now
        self._samples += 1
        self._totals.append(totals)
        if self._with_past and self.established:
            self._with_past = False
            self._judge_the_past(processes, files)

    def _observe_load(self, load: float) -> bool:
        self._loads.append((self._now, min(load, 1.0)))
        while len(self._loads) > MIN_SAMPLES and self._loads[0][0] < self._now - self._window:
            self._loads.popleft()
        busy = self.load >= _BUSY_LOAD and load >= _BUSY_LOAD
        if busy:
            self.last_busy = self._now
        return busy

    def _observe_threads(self, processes: Sequence[ProcessSample]) -> bool:
        """Whether a thread wanted a CPU in both samples: on a crowded node it may get little of one."""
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
        self._woke, self._running, self._switches = woke, running, {thread.tid: thread.switches for thread in threads}
        return bool(running & earlier)

    def _observe_processes(self, processes: Sequence[ProcessSample]) -> bool:
        """Whether a process has appeared that does something new, or has turned out to do a lot."""
        times_seen, found = {}, False
        if len(self._commands) > _REMEMBERED_COMMANDS:
            self._commands.clear()
        for process in processes:
            identity, command = (process.pid, process.start_ticks), hash(process.argv)
            times_seen[identity] = self._times_seen.get(identity, 0) + 1
            worker = command not in self._commands or process.cpu_seconds >= _WORKER_CPU_SECONDS
            if not self._samples or (worker and identity not in self._counted_as_work):
                self._counted_as_work.add(identity)
                found = True
            self._commands.add(command)
        self._times_seen = times_seen
        self._counted_as_work &= times_seen.keys()
        return found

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
        return found

    def _wrote_files(self, totals: _Totals, grown: _Totals, files: FileActivity, busy: bool) -> bool:
        unexplained = totals.written - files.output_bytes
        wrote = unexplained > self._most_unexplained or (busy and grown.written <= 0)  # or through a mapping
        self._most_unexplained = unexplained if grown.written < 0 else max(unexplained, self._most_unexplained)
        changed = files.newest_file is not None and files.newest_file > self._newest_file
        self._newest_file = max(self._newest_file, files.newest_file or 0.0)
        # Pipes and /dev/null count as written too. tmpfs does not count as stored, but its files change.
        return wrote and (grown.stored > 0 or changed)

    def _judge_the_past(self, processes: Sequence[ProcessSample], files: FileActivity) -> None:
        now = self._now
        if files.newest_file is not None:
            changed = now - max(0.0, files.wall_time - files.newest_file)
            if changed <= self._last_wake + 1 and any(process.written or process.stored for process in processes):
                self.last_work = max(self.last_work, changed)
        for process in processes:
            if process.cpu_seconds >= max(_WORKER_CPU_SECONDS, _BUSY_LOAD * process.age):
                self.last_work = max(self.last_work, now - process.age)
                self.last_busy = max([self.last_busy, *(self._woke.get(one.tid, now) for one in process.threads)])
