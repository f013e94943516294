"""What `system` reads of the machine and `stall` reasons about. Plain data, so that samples can be recorded."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Optional

from ebwatch.model import ActivityKind, Frame, Limit

Wait = Literal[
    "running",
    "child",
    "lock",
    "sleep",
    "read",
    "write",
    "poll",
    "connect",
    "accept",
    "file-lock",
    "fifo",
    "signal",
    "disk",
    "stopped",
    "other",
]
LockKind = Literal["mutex", "rwlock", "join"]
SocketState = Literal["connecting", "connected", "listening", "closed"]


@dataclass(frozen=True)
class Descriptor:
    """One open file of a process."""

    fd: int
    target: str  # a path, `pipe:[N]`, `socket:[N]` or `anon_inode:...`
    readable: bool = False
    writable: bool = False
    offset: int = 0
    inode: Optional[int] = None
    is_fifo: bool = False  # one with a name

    @property
    def is_pipe(self) -> bool:
        return self.is_fifo or self.target.startswith("pipe:")

    @property
    def is_socket(self) -> bool:
        return self.target.startswith("socket:")

    @property
    def is_terminal(self) -> bool:
        return self.target.startswith(("/dev/pts/", "/dev/tty", "/dev/console", "/dev/ptmx"))

    @property
    def is_file(self) -> bool:
        special = self.target.startswith(("/dev/", "/proc/", "/sys/")) and not self.target.startswith("/dev/shm/")
        return self.target.startswith("/") and not special and not self.is_fifo


@dataclass(frozen=True)
class LockOwner:
    """The thread that holds a lock, or that is being joined, as the C library has noted it."""

    kind: LockKind
    tid: int
    is_gone: bool = False  # no thread that could release the lock has this id


@dataclass(frozen=True)
class Thread:
    """One thread, and what it waits for."""

    tid: int
    wait: Wait
    fds: tuple[int, ...] = ()  # what it waits on; all that fit, where the system call cannot be read
    call: str = ""  # the system call or kernel function
    shared: bool = False  # a lock that other processes can release
    switches: int = 0  # rises whenever it has run
    asleep_for: Optional[float] = None  # at least
    is_timed: Optional[bool] = None  # whether the wait ends by itself; None if that cannot be read
    address: Optional[int] = None  # of the lock
    owner: Optional[LockOwner] = None
    is_semaphore: bool = False
    child: Optional[int] = None  # the one child that it waits for


class ProcessSample(NamedTuple):
    """One process at one moment. It is a tuple because thousands are made each second."""

    pid: int
    ppid: int
    start_ticks: int
    state: str
    age: float
    cpu_seconds: float
    reaped_cpu_seconds: float
    rss: int
    thread_count: int
    argv: tuple[str, ...]
    wait: Optional[str] = None
    stdout: Optional[str] = None
    stray: bool = False  # it, or an ancestor, has lost its parent in the build
    exit_status: int = 0  # of a zombie, as `wait` would give it
    # Only after `read_details`:
    threads: tuple[Thread, ...] = ()
    descriptors: tuple[Descriptor, ...] = ()
    written: int = 0  # bytes, to anything, with those of the children that it has collected
    stored: int = 0  # of those, the ones bound for a disk
    mapped: int = 0  # resident bytes of files and shared memory
    cwd: Optional[str] = None

    @property
    def name(self) -> str:
        """Short enough for a sentence: `python test_nn.py (pid 12)`."""
        words = [word.rpartition("/")[2] or word for word in self.argv]
        script = next((word for word in words[1:4] if word.endswith((".py", ".sh", ".pl", ".R"))), None)
        command = " ".join(filter(None, (words[0][:40], script and script[:60])))
        return f"{command} (pid {self.pid})"

    def waited_on(self, thread: Thread) -> list[Descriptor]:
        return [descriptor for descriptor in self.descriptors if descriptor.fd in thread.fds]


@dataclass(frozen=True)
class FileLock:
    """A lock that a process holds or waits for."""

    kind: str  # flock, POSIX or OFD
    pid: Optional[int]
    inode: int
    waiting: bool


@dataclass(frozen=True)
class Socket:
    """One TCP, UDP or Unix socket."""

    inode: int
    protocol: str  # TCP, UDP or Unix
    state: SocketState
    local: str
    remote: str
    peer: Optional[int] = None  # the inode of the other end, or of the listener that has yet to accept it
    is_peer_guessed: bool = False
    is_accepted: bool = False  # it is the server's end

    @property
    def target(self) -> str:
        return f"socket:[{self.inode}]"


@dataclass(frozen=True)
class Rank:
    """A process of a parallel job."""

    number: int
    launcher: int  # a pid, which tells one job from another


@dataclass(frozen=True)
class Disk:
    """How full the file system of a directory is."""

    role: str  # build, temporary, install or working
    path: str
    total_bytes: int
    free_bytes: int
    total_inodes: int
    free_inodes: int


@dataclass(frozen=True)
class Cgroup:
    """The tightest limits on the way from the build's cgroup to the root."""

    memory_limit: Optional[int] = None
    memory_used: Optional[int] = None  # without the page cache, which the kernel takes back
    oom_kills: int = 0
    pids_limit: Optional[int] = None
    pids_used: Optional[int] = None
    cpu_quota: Optional[float] = None


@dataclass(frozen=True)
class ThreadStack:
    """Where one thread is, innermost frame first. A running thread is looked at several times."""

    pid: int
    tid: int
    samples: tuple[tuple[Frame, ...], ...]
    rank: Optional[int] = None  # that Python's multiprocessing has passed to it as an argument


@dataclass(frozen=True)
class StallFacts:
    """Everything that a diagnosis may use."""

    root: int
    root_is_eb: bool
    processes: tuple[ProcessSample, ...]  # the stalled part of the build
    others: tuple[ProcessSample, ...] = ()  # the rest of it, and outsiders that share a pipe or lock with it
    cpus: Optional[float] = None  # cores allowed
    limits: dict[int, dict[str, Limit]] = field(default_factory=dict)  # by pid
    privileged: tuple[int, ...] = ()  # root's processes, to which nproc does not apply
    locks: tuple[FileLock, ...] = ()
    sockets: tuple[Socket, ...] = ()
    disks: tuple[Disk, ...] = ()
    mounts: dict[str, str] = field(default_factory=dict)  # file system type by mount point
    cgroup: Cgroup = Cgroup()
    oom_kill_ages: tuple[float, ...] = ()  # of the kills while ebwatch watched
    oom_kills_undated: int = 0  # before it started
    last_lines: tuple[str, ...] = ()
    unfinished_line: bool = False
    awaited_lock: Optional[str] = None
    awaited_lock_age: Optional[float] = None
    stacks: tuple[ThreadStack, ...] = ()
    stack_depths: dict[int, int] = field(default_factory=dict)  # bytes in use by each process's main thread
    ranks: dict[int, Rank] = field(default_factory=dict)  # by pid
    jobservers: tuple[str, ...] = ()  # the pipes from which make's jobs take their tokens
    per_backend: tuple[int, ...] = ()  # processes of a suite that PyTorch runs once for each distributed backend
    opened_paths: dict[int, str] = field(default_factory=dict)  # by tid, for those that wait to open a FIFO
    lock_users: dict[int, tuple[int, ...]] = field(default_factory=dict)  # by waiting tid: who maps its shared lock
    # From the samples that came before:
    activity: ActivityKind = "idle"
    silent_for: float = 0.0
    awake: tuple[int, ...] = ()  # threads that ran lately
    steady: tuple[int, ...] = ()  # processes that have been there for several samples
    cpu: float = 0.0  # cores in use


@dataclass(frozen=True)
class Usage:
    """What the build of one package has used so far."""

    peak_memory: Optional[int] = None
    cpu_seconds: Optional[float] = None
    cores: Optional[int] = None
    disk: Optional[int] = None
    unseen_seconds: float = 0.0  # it had run for so long before the first sample
