"""What ebwatch knows at one moment. Frozen, free of I/O, and the public JSON format: fields are only ever added."""

from dataclasses import dataclass, field
from typing import Literal, Optional, Union

SCHEMA = 1
Ending = Literal["succeeded", "failed", "cancelled", "died"]
State = Literal["pending", "running", "quiet", "stalled", Ending, "unreachable", "unknown"]
PackageEventName = Literal["package-succeeded", "package-failed"]
EventName = Literal["started", "step", "stalled", "reminder", "recovered", "warning", Ending, PackageEventName, "test"]
PackageState = Literal["pending", "running", "succeeded", "failed", "blocked", "skipped", "cancelled", "unknown"]
JobEndReason = Literal[
    "completed", "failed", "time-limit", "out-of-memory", "node-failure", "preempted", "cancelled", "dependency"
]
Cause = Literal[
    "deadlock",
    "spin",
    "polling",
    "oversubscribed",
    "orphan",
    "pipe",
    "input",
    "network",
    "file-lock",
    "eb-lock",
    "stopped",
    "disk-wait",
    "disk-full",
    "memory",
    "limit",
    "unknown",
]
Certainty = Literal["proven", "likely", "unclear"]
ActivityKind = Literal["idle", "polling", "busy", "working", "suspended"]
SuiteState = Literal["running", "passed", "failed"]

ENDED: tuple[Ending, ...] = ("succeeded", "failed", "cancelled", "died")
BUG_WARNING = "bug"  # the key of the warning that ebwatch itself fails to watch a build
_WORST_FIRST = ("stalled", "died", "failed", "unreachable", "quiet", "running", "pending", "unknown")


@dataclass(frozen=True)
class Current:
    """A test or suite that runs now. Where `exact` is false, the build is at or after it."""

    suite: Optional[str] = None
    test: Optional[str] = None
    source: str = "log"
    exact: bool = False
    id: Optional[str] = None
    running_for: Optional[float] = None


@dataclass(frozen=True)
class Progress:
    """How much of some work is done."""

    done: int
    total: Optional[int]
    unit: str


@dataclass(frozen=True)
class Tests:
    """Test results, by outcome."""

    passed: int = 0
    failed: int = 0
    errors: int = 0
    skipped: int = 0
    xfailed: int = 0
    xpassed: int = 0
    crashed: int = 0
    timed_out: int = 0
    flaky: int = 0
    partial: bool = False

    @property
    def bad(self) -> int:
        return self.failed + self.errors + self.crashed + self.timed_out

    @property
    def total(self) -> int:
        return self.passed + self.skipped + self.xfailed + self.xpassed + self.bad


@dataclass(frozen=True)
class Suite:
    """One file or group of tests."""

    name: str
    state: SuiteState
    tests: Tests = Tests()
    signal: Optional[str] = None
    seconds: Optional[float] = None
    usual: Optional[float] = None
    retry_seconds: Optional[float] = None  # the part of `seconds` that went into running failed tests again


@dataclass(frozen=True)
class Failure:
    """A test that failed, or a suite that failed outside any test (`test` is then null)."""

    suite: Optional[str]
    test: Optional[str]
    cause: str
    message: str
    id: Optional[str] = None
    signal: Optional[str] = None
    seen_before: Optional[bool] = None  # in an earlier build of the software; None if the history cannot tell
    group: Optional[int] = None  # its index in the build's `failure_groups`


@dataclass(frozen=True)
class FlakyTest:
    """A test that failed, and then passed when it was tried again."""

    suite: Optional[str]
    test: Optional[str]
    id: Optional[str] = None


@dataclass(frozen=True)
class FailureGroup:
    """Failures that share a signature, with one of them as the example."""

    count: int
    suites: tuple[str, ...]
    example: Failure
    excerpt: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()


@dataclass(frozen=True)
class Link:
    """One thread on the way from eb to the process at fault, and what it waits for."""

    pid: int
    tid: Optional[int] = None
    rank: Optional[int] = None
    waits_for: Optional[int] = None  # a pid; None at the end of the chain
    what: str = ""


@dataclass(frozen=True)
class HungTest:
    """The test that a stall is in, what ending it takes, and what that would mean for the build."""

    suite: Optional[str]
    test: Optional[str]
    pids: tuple[int, ...]  # the processes to end, parents first
    spared: Optional[int] = None  # the process that runs the test, if it is left to report the failure
    can_pass: Optional[bool] = None  # the build, if the test hangs on each retry too
    forecast: str = ""


@dataclass(frozen=True)
class Diagnosis:
    """Why a build is stalled, and which process is at fault."""

    cause: Cause
    pid: Optional[int]
    summary: str
    evidence: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    certainty: Certainty = "unclear"
    chain: tuple[Link, ...] = ()
    task: Optional[str] = None  # the parallel suite or extension that is stuck
    silent_for: Optional[float] = None  # when it was diagnosed
    hung_test: Optional[HungTest] = None


@dataclass(frozen=True)
class Process:
    """One process of a build."""

    pid: int
    ppid: int
    state: str
    cpu: Optional[float]
    rss: int
    threads: int
    wait: Optional[str]
    cmdline: str
    age: float = 0.0
    start_ticks: int = 0  # with the pid, names this very process even after the pid is reused


@dataclass(frozen=True)
class Limit:
    """A resource limit, and how much of it is in use."""

    soft: Union[int, str]
    hard: Union[int, str]
    used: Optional[int] = None


@dataclass(frozen=True)
class Step:
    """One of EasyBuild's steps, with the time that it took and usually takes."""

    name: str
    seconds: Optional[float] = None
    usual: Optional[float] = None


@dataclass(frozen=True)
class Source:
    """One way of seeing a build: whether it works and, if not, what would unlock it."""

    name: str
    available: bool
    detail: str = ""
    remedy: Optional[str] = None


@dataclass(frozen=True)
class Frame:
    """One function call in a stack."""

    function: str
    file: Optional[str]
    line: Optional[int]
    library: Optional[str] = None  # of a native frame


@dataclass(frozen=True)
class Stack:
    """Frames, innermost first, that `threads` threads in the processes `pids` have in common."""

    pids: tuple[int, ...]
    threads: int
    frames: tuple[Frame, ...]
    test_frame: Optional[Frame] = None


@dataclass(frozen=True)
class Notice:
    """A warning. Each `key` is announced once for a build."""

    key: str
    text: str


@dataclass(frozen=True)
class Job:
    """The Slurm job that a build runs in."""

    id: str
    time_left: Optional[float] = None
    reason: Optional[str] = None  # why it waits
    end_reason: Optional[JobEndReason] = None


@dataclass(frozen=True)
class Allowance:
    """The failures that EasyBuild will count so far, and how many it accepts."""

    used: int
    allowed: int
    source: str  # easyconfig or easyblock
    uncounted: tuple[str, ...] = ()  # failed suites in which it will find nothing to count
    per_backend: tuple[str, ...] = ()  # those of them whose failures it files under the name of a distributed backend
    has_hooks: bool = False  # a hook may allow more


@dataclass(frozen=True)
class Estimate:
    """For the easyconfig that is being built."""

    seconds_left: float
    seconds_left_in_step: float
    basis: str


@dataclass(frozen=True)
class RunEstimate:
    """For all packages that are still to be built. Those without history are not in `seconds_left`."""

    seconds_left: float
    without_history: int = 0


@dataclass(frozen=True)
class Package:
    """One easyconfig of a run's plan."""

    name: str
    state: PackageState = "pending"
    needs: tuple[str, ...] = ()
    step: Optional[str] = None
    error: Optional[str] = None
    started: Optional[str] = None  # ISO 8601
    seconds: Optional[float] = None
    usual: Optional[float] = None
    peak_memory: Optional[int] = None
    cpu_seconds: Optional[float] = None
    cores: Optional[int] = None
    disk: Optional[int] = None
    host: Optional[str] = None
    job: Optional[str] = None
    log: Optional[str] = None
    steps: tuple[Step, ...] = ()
    held_up_by: Optional[str] = None  # the package whose failure blocks it, or that its job waits for
    failed_tests: Optional[int] = None  # as PyTorch's easyblock has counted them


@dataclass(frozen=True)
class Rerun:
    """How to run the failed or hung tests of one suite alone, or leave the suite out."""

    suite: str
    command: str
    excluded_tests: Optional[str] = None
    tests: tuple[str, ...] = ()  # the ids of the tests that it is meant for; empty for the whole suite


@dataclass(frozen=True)
class Build:
    """One run of eb, or one log that stands for a run."""

    id: str
    host: Optional[str] = None
    pid: Optional[int] = None
    easyconfig: Optional[str] = None
    step: Optional[str] = None
    command: Optional[str] = None
    state: State = "unknown"
    silent_for: Optional[float] = None
    current: tuple[Current, ...] = ()
    progress: Optional[Progress] = None
    tests: Tests = Tests()
    failed_suites: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
    error: Optional[str] = None
    diagnosis: Optional[Diagnosis] = None
    processes: tuple[Process, ...] = ()
    limits: dict[str, Limit] = field(default_factory=dict)

    user: Optional[str] = None
    path: Optional[str] = None
    easybuild: Optional[str] = None
    leftover: bool = False  # it had ended before ebwatch started
    gone: bool = False  # its process has exited, and nothing tells how it went
    log_only: bool = False  # no process of it can be seen
    activity: Optional[ActivityKind] = None
    loading: Optional[float] = None  # the share of the logs read so far, until all is read
    elapsed: Optional[float] = None
    steps: tuple[Step, ...] = ()
    easyconfigs: Optional[Progress] = None
    extensions: Optional[Progress] = None
    running_extensions: tuple[str, ...] = ()
    suites: tuple[Suite, ...] = ()
    failure_groups: tuple[FailureGroup, ...] = ()
    advice: tuple[str, ...] = ()  # about `error`
    allowance: Optional[Allowance] = None
    estimate: Optional[Estimate] = None
    reruns: tuple[Rerun, ...] = ()
    machine: dict[str, str] = field(default_factory=dict)  # os, cpu, gpu and python, where known
    stacks: tuple[Stack, ...] = ()
    warnings: tuple[Notice, ...] = ()
    notes: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    job: Optional[Job] = None
    evidence: Optional[str] = None
    stall_after: Optional[float] = None  # the threshold that applies to it now
    output_bytes: int = 0  # rises with its output; only differences mean something
    output: tuple[str, ...] = ()
    recovered_lines: int = 0  # how many of the last lines of `output` are in no file yet
    packages: tuple[Package, ...] = ()
    requested: tuple[str, ...] = ()  # the easyconfigs or the easystack that eb was given
    keeps_going: bool = False  # after a package has failed
    stack: Optional[str] = None  # the same for all Slurm jobs that depend on each other
    run_seconds: Optional[float] = None
    run_estimate: Optional[RunEstimate] = None
    ended_at: Optional[str] = None  # ISO 8601
    resume: Optional[str] = None
    stalls: tuple[Diagnosis, ...] = ()  # oldest first
    error_is_guess: bool = False  # no rule knows it, so it is only the last thing that the failed command printed
    excerpt: tuple[str, ...] = ()  # the lines around `error`
    failed_extension: Optional[str] = None
    failed_command: Optional[str] = None
    command_script: Optional[str] = None  # EasyBuild 5's cmd.sh, which opens a shell in that command's environment
    log: Optional[str] = None
    flaky_tests: tuple[FlakyTest, ...] = ()
    retry_seconds: Optional[float] = None  # of all tests, also of those that are in no suite

    @property
    def ended(self) -> bool:
        return self.state in ENDED or self.gone

    @property
    def builds_several(self) -> bool:
        return sum(package.state != "skipped" for package in self.packages) > 1

    @property
    def title(self) -> str:
        if self.easyconfig or not self.requested:
            return self.easyconfig or self.id
        others = len(self.requested) - 1
        return f"{self.requested[0]} and {others} more" if others else self.requested[0]

    @property
    def urgency(self) -> tuple[bool, int]:
        """A sort key: worst first, and leftovers below the rest."""
        return self.leftover, _WORST_FIRST.index(self.state) if self.state in _WORST_FIRST else len(_WORST_FIRST)


@dataclass(frozen=True)
class Snapshot:
    """All builds at one moment."""

    schema: int = SCHEMA
    builds: tuple[Build, ...] = ()
    notes: tuple[str, ...] = ()
    awaited: int = 0  # nodes that have not yet given their first answer
    is_denied: bool = False  # a target may not be read; a note says which

    @property
    def is_loading(self) -> bool:
        return bool(self.awaited) or any(build.loading is not None for build in self.builds)

    def find(self, build_id: Optional[str]) -> Optional[Build]:
        return next((build for build in self.builds if build.id == build_id), None)


@dataclass(frozen=True)
class Event:
    """A change in a build that is worth telling."""

    schema: int
    time: str
    event: EventName
    text: str
    build: Build


@dataclass(frozen=True)
class PackageEvent(Event):
    """A package of a run of several has ended."""

    package: Package


@dataclass(frozen=True)
class StallEvent(Event):
    """A further parallel suite or extension of a stalled build is stuck."""

    stall: Diagnosis
