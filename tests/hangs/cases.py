"""The hangs, each with what ebwatch must say about it, and the healthy programs that look like hangs."""

from dataclasses import dataclass
from typing import Callable

from tests.hangs import surroundings
from tests.hangs.staging import BUSY_STALL_AFTER, ONCE_WATCHED, STALL_AFTER


@dataclass(frozen=True)
class Hang:
    """`mentions` are regular expressions for the summary and evidence, in which {name} stands for a noted fact."""

    cause: str
    name: str
    command: str
    mentions: tuple[str, ...] = ()
    around: Callable = surroundings.nothing_special
    eb_options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Healthy:
    name: str
    command: str
    busy_stall_after: int = BUSY_STALL_AFTER


def fact(name):
    return f'"$(cat "$FACTS/{name}")"'


LIMITS_ARE_NOT_TO_BLAME = r"open files \d+ of \d+"
OOM_KILL = "OOM|out.of.memory"
# The kernel shares a CPU between threads, so a crowd at full priority would starve the tests that run beside it.
POLITELY = "nice -n 15"

HANGS = [
    Hang("deadlock", "python-lock-order", "./note culprit python lock_order.py", (LIMITS_ARE_NOT_TO_BLAME,)),
    Hang("deadlock", "native-mutex", "./note culprit ./mutex_join", (LIMITS_ARE_NOT_TO_BLAME,)),
    Hang("deadlock", "forked-child", "python fork_with_lock.py"),
    Hang("pipe", "wait-before-read", "./note reader python wait_before_read.py", ("{reader}",)),
    Hang("pipe", "wrong-pipe-first", "./note reader ./wrong_pipe_first", ("{reader}",)),
    Hang("pipe", "both-read", "./note parent python unflushed_request.py", ("{parent}",)),
    Hang("input", "stdin", "python silent_stdin.py ./note culprit ./ask_licence.sh", ("accept the licence terms",)),
    Hang("input", "terminal", "python on_terminal.py ./note culprit ./ask_password", ("Password for 'builder'",)),
    Hang("input", "repeated-prompt", "./note culprit ./ask_again.sh", ("Where is the CUDA toolkit installed",)),
    Hang("file-lock", "flock", "./nested_flock.sh", ("{holder}", r"pkg-1\.0/cache\.lock")),
    Hang(
        "file-lock",
        "posix",
        f"./note culprit python lock_database.py {fact('path')}",
        ("{holder}", "{path}"),
        surroundings.database_locked_by_another,
    ),
    Hang(
        "eb-lock",
        "long-sleep",
        "true",
        ("{path}", "3 ?h[a-z0-9]*"),
        surroundings.lock_left_three_hours_ago,
        ("--wait-on-lock-limit=-1",),
    ),
    Hang(
        "eb-lock",
        "repeated-message",
        "true",
        ("{path}", "3 ?h[a-z0-9]*"),
        surroundings.lock_left_three_hours_ago,
        ("--wait-on-lock-limit=3600", "--wait-on-lock-interval=1"),
    ),
    Hang(
        "network",
        "silent-peer",
        f"./note culprit python download.py {fact('port')}",
        (r"127\.0\.0\.1:{port}",),
        surroundings.silent_server,
    ),
    Hang(
        "network",
        "connecting",
        f"./note culprit ./connect {fact('port')}",
        (r"127\.0\.0\.1:{port}",),
        surroundings.server_that_drops_connections,
    ),
    Hang("network", "no-caller", "./note culprit python rendezvous.py | cat", (r"127\.0\.0\.1:{port}",)),
    Hang("stopped", "crash-handler", "./note culprit ./wait_for_debugger"),
    Hang("stopped", "never-resumed", "./never_resumed.sh"),
    Hang("disk-wait", "vfork", "./note culprit ./vfork_stuck"),
    Hang("disk-wait", "fuse", f"./note culprit cat {fact('mount')}/images.bin", ("{mount}",), surroundings.mute_mount),
    Hang("orphan", "background-job", "./forgotten_helper.sh"),
    Hang("orphan", "daemon", "python daemon_keeps_output.py"),
    Hang("orphan", "zombie", "./note culprit ./missed_sigchld", ("{zombie}",)),
    Hang("spin", "endless-loop", "./note culprit python never_converges.py"),
    Hang("spin", "ranks", "./spinning_ranks"),
    Hang("polling", "sleep-and-check", "./note culprit python wait_for_file.py"),
    Hang("polling", "retry-line", "./note culprit ./retry_forever.sh"),
    Hang("oversubscribed", "threads", f"./note culprit {POLITELY} ./spin_barrier", ("24", "1"), surroundings.one_cpu),
    Hang("oversubscribed", "processes", f"{POLITELY} ./worker_per_core.sh", ("16", "1"), surroundings.one_cpu),
    Hang("limit", "nofile", "ulimit -n 64; ./note culprit python leak_files.py", ("64 of 64",)),
    Hang(
        "limit",
        "nproc",
        f"./note culprit prlimit --nproc=20 setpriv --reuid={fact('uid')} ./short_team",
        ("20 of 20",),
        surroundings.spare_user,
    ),
    Hang("limit", "pids", "./note culprit python retry_threads.py", ("30 of 30",), surroundings.thirty_pids),
    Hang(
        "memory",
        "killed-while-watched",
        ONCE_WATCHED + "./note culprit python pool_loses_worker.py",
        (OOM_KILL,),
        surroundings.little_memory,
    ),
    Hang("memory", "killed-earlier", "./note culprit ./producer_killed", (OOM_KILL,), surroundings.little_memory),
    Hang("disk-full", "blocks", "./note culprit ./retry_write", ("{mount}",), surroundings.small_build_directory),
    Hang(
        "disk-full",
        "inodes",
        "./note culprit python many_small_files.py",
        ("{mount}", "inodes?"),
        surroundings.few_inodes_in_tmp,
    ),
]

SECONDS = int(2.5 * STALL_AFTER)

HEALTHY = [
    Healthy("silent-compile", f"./silent_compile.sh {SECONDS}"),
    Healthy("long-link", f"./long_link {SECONDS}"),
    Healthy("file-held-open", f"python write_held_open.py {SECONDS}"),
    Healthy("file-closed-each-time", f"./write_and_close.sh {SECONDS}"),
    Healthy("file-mapped", f"python write_mapped.py {SECONDS}"),
    Healthy("steady-tests", f"python steady_tests.py {SECONDS}"),
    Healthy("short-silences", f"./short_silences.sh {SECONDS}"),
    Healthy("long-computation", f"python long_computation.py {SECONDS}", busy_stall_after=60),
]
