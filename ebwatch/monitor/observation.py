"""All that was read about one build in one poll. It is plain, frozen data, so it can be saved and judged later."""

from __future__ import annotations

from dataclasses import dataclass, field

from ebwatch.base.sanitize import safe
from ebwatch.follow.exit_traces import ExitTraces as ExitTraces
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.model import FailureGroup, Job, Limit, Process
from ebwatch.outlook.estimate import TypicalTimes
from ebwatch.samples import Cgroup, Disk, ProcessSample, StallFacts, ThreadStack, Usage
from ebwatch.stall.measurements import FileActivity

WHOLE_BUILD = ""  # the key of the build's own timer; each parallel task has another


@dataclass(frozen=True)
class ProcessState:
    """The latest sample of a build's process tree."""

    samples: tuple[ProcessSample, ...] = ()  # parents first
    listed: tuple[Process, ...] = ()  # the same, as users see them
    is_new: bool = False  # it was taken in this poll
    alive: bool = False
    exit_code: int | None = None  # a signal is a negative number
    is_suspended: bool = False
    user: str | None = None
    access_remedy: str | None = None  # set if the kernel refuses to show its files
    may_trace: bool | None = None  # None if reading memory is turned off
    sees_output_flow: bool = False
    new_output: dict[int, int] = field(default_factory=dict)  # bytes that each thread of eb has just read
    output_bytes: int = 0  # the sum of those so far
    root_pid: int = 0

    @property
    def living(self) -> list[ProcessSample]:
        return [process for process in self.samples if process.state != "Z"]

    @property
    def below_root(self) -> list[ProcessSample]:
        return [process for process in self.samples if process.pid != self.root_pid]

    @property
    def output_files(self) -> set[str]:
        """The files that the processes below the root print to."""
        return {process.stdout for process in self.below_root if process.stdout and process.stdout.startswith("/")}


@dataclass(frozen=True)
class ProcessLimits:
    """The limits of one process, and how near it is to them."""

    name: str
    limits: dict[str, Limit]
    is_root: bool


@dataclass(frozen=True)
class ResourceCheck:
    """What the build can run out of. It is read only every few seconds."""

    cgroups: tuple[Cgroup, ...]
    oom_kills: int  # while ebwatch watched
    disks: tuple[Disk, ...]
    processes: tuple[ProcessLimits, ...]


@dataclass(frozen=True)
class ResourceState:
    """The build's job and limits."""

    job: Job | None = None
    limits: dict[str, Limit] = field(default_factory=dict)
    check: ResourceCheck | None = None
    memory_limit: int | None = None  # of its cgroup, or what its Slurm job was given


@dataclass(frozen=True)
class ActivitySample:
    """The silent processes of the build or of one parallel task, with their threads and files."""

    processes: tuple[ProcessSample, ...]
    files: FileActivity


@dataclass(frozen=True)
class StackAnswer:
    """The stacks of the processes of one stall timer."""

    timer: str
    stacks: tuple[ThreadStack, ...] = ()
    is_pending: bool = False


@dataclass(frozen=True)
class DetailRequest:
    """What the judge needs that is too expensive to read in every poll. The keys are those of the stall timers."""

    silences: tuple[str, ...] = ()
    activity: tuple[str, ...] = ()
    with_past: tuple[str, ...] = ()  # of `activity`, those whose silence began before ebwatch watched
    stall_facts: str | None = None
    stacks: str | None = None
    exit_traces: bool = False
    abandonment: bool = False
    typical_times: bool = False


@dataclass(frozen=True)
class Observation:
    """One poll of one build."""

    now: float  # on the monotonic clock
    wall_time: float
    location: BuildLocation
    log: LogState
    host: str = ""  # that ebwatch runs on
    machine: dict[str, str] = field(default_factory=dict)  # of that host, if the build ran there
    failure_groups: tuple[FailureGroup, ...] = ()
    blocked_read: str | None = None  # says which read of the logs does not return
    read_after_exit: bool = False  # all was read after the build's processes had gone
    processes: ProcessState | None = None  # None if no process of the build was ever seen
    pids: dict[str, tuple[int, ...]] = field(default_factory=dict)  # whose activity counts, for each timer
    resources: ResourceState = field(default_factory=ResourceState)
    parameters: dict[str, object] | None = None  # of the easyconfig
    usual_seconds: dict[str, float] = field(default_factory=dict)  # of each package of the plan that has a history
    earlier_peaks: dict[str, int] = field(default_factory=dict)  # of memory, likewise
    usage: dict[str, Usage] = field(default_factory=dict)  # of each package that was seen being built
    exposed_variables: tuple[str, ...] = ()  # the names of those in eb's environment that hold a secret of alerts
    paused_for: float = 0.0  # ebwatch itself was suspended for so long
    cannot_wait: bool = False  # ebwatch is about to exit

    # The answers to a DetailRequest:
    silences: dict[str, float] = field(default_factory=dict)  # how long each had lasted at the first look
    activity: dict[str, ActivitySample] = field(default_factory=dict)
    stall_facts: StallFacts | None = None
    stacks: StackAnswer | None = None
    exit_traces: ExitTraces | None = None
    is_abandoned: bool | None = None
    typical_times: TypicalTimes | None = None
    is_replayed: bool = False  # so no more detail can be had

    @property
    def build_host(self) -> str | None:
        logged = self.log.session.host
        return self.host if self.location.root else logged and safe(logged)

    @property
    def is_alive(self) -> bool:
        return self.processes is not None and self.processes.alive

    @property
    def has_exited(self) -> bool:
        return self.processes is not None and not self.processes.alive

    @property
    def has_new_sample(self) -> bool:
        """Of processes that still run."""
        return self.processes is not None and self.processes.alive and self.processes.is_new
