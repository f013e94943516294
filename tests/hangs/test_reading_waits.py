"""What is read of real threads: timeouts, the owners of glibc's locks, the peers of sockets, and ranks."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from ebwatch.samples import LockOwner, Rank
from ebwatch.system import launchers, netlink, procfs, sockets_and_locks
from ebwatch.system.process_details import read_details
from ebwatch.system.tree import make_sample
from tests.hangs.staging import PROGRAMS
from tests.rig import wait_for
from tests.rig.requirements import require_program


@contextmanager
def running(*argv, **options):
    """With its first line of output."""
    with subprocess.Popen(argv, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process.pid, process.stdout.readline()
        finally:
            process.kill()


def sample_of(pid, may_read_memory=True):
    return read_details(make_sample(procfs.stat(pid), ("test",), procfs.uptime()), None, may_read_memory)


def main_thread_in(wait, pid, **options):
    return wait_for(lambda: (thread := sample_of(pid, **options).threads[0]).wait == wait and thread.call and thread)


@pytest.fixture(scope="module")
def locks(tmp_path_factory):
    program = tmp_path_factory.mktemp("locks") / "locks"
    subprocess.run([require_program("gcc"), "-pthread", "-o", program, PROGRAMS / "locks.c"], check=True)
    return program


@pytest.mark.parametrize(
    ("how", "kind"),
    [
        *((how, "mutex") for how in ("plain", "recursive", "robust", "inheriting", "timed")),
        *(("reader", "rwlock"), ("writer", "rwlock"), ("join", "join"), ("semaphore", None), ("condition", None)),
    ],
)
def test_the_owner_of_a_lock(locks, how, kind):
    with running(locks, how) as (pid, holder):
        thread = main_thread_in("lock", pid)
    assert thread.owner == (LockOwner(kind, int(holder)) if kind else None)
    assert (thread.is_timed, thread.is_semaphore) == (how == "timed", how == "semaphore")


def test_an_owner_that_has_ended(locks):
    with running(locks, "abandoned") as (pid, holder):
        wait_for(lambda: procfs.stat(pid).threads == 1)
        assert main_thread_in("lock", pid).owner == LockOwner("mutex", int(holder), is_gone=True)


def test_no_owner_is_read_where_memory_is_not_to_be_read(locks):
    with running(locks, "plain") as (pid, _):
        assert main_thread_in("lock", pid, may_read_memory=False).owner is None


@pytest.mark.parametrize("timeout", [None, 3600])
@pytest.mark.parametrize(
    ("wait", "statement"),
    [
        ("lock", "threading.Event().wait(timeout)"),
        ("poll", "select.select([pipe], [], [], timeout)"),
        ("poll", "s = selectors.PollSelector(); s.register(pipe, 1); s.select(timeout)"),
        ("poll", "s = selectors.EpollSelector(); s.register(pipe, 1); s.select(timeout)"),
        ("signal", "signal.sigtimedwait([10], timeout) if timeout else signal.sigwait([10])"),
    ],
)
def test_whether_a_wait_is_timed(wait, statement, timeout):
    start = f"import os, select, selectors, signal, threading; timeout = {timeout}; pipe = os.pipe()[0]"
    with running(sys.executable, "-c", f"{start}; print(flush=True); {statement}") as (pid, _):
        assert main_thread_in(wait, pid).is_timed is (timeout is not None)


def inode(one):
    return os.fstat(one.fileno()).st_ino


def read_socket(one):
    (found,) = sockets_and_locks.sockets(os.getpid(), {inode(one)})
    return found


def test_the_peer_of_a_loopback_connection_is_the_listener_until_it_accepts():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        assert wait_for(lambda: read_socket(client).peer) == inode(server)
        with server.accept()[0] as accepted:
            assert (read_socket(client).peer, read_socket(client).is_accepted) == (inode(accepted), False)
            assert (read_socket(accepted).peer, read_socket(accepted).is_accepted) == (inode(client), True)


def test_the_peer_of_a_unix_socket_with_and_without_netlink(monkeypatch):
    one, other = socket.socketpair()
    with one, other:
        assert (read_socket(one).peer, read_socket(one).is_peer_guessed) == (inode(other), False)
        monkeypatch.setattr(netlink, "NETLINK_SOCK_DIAG", 31)  # a protocol that no kernel has
        guessed = read_socket(one)
        assert guessed.peer is None or guessed.is_peer_guessed


@pytest.mark.parametrize(("given", "is_rank"), [("PMI_RANK=3", True), ("PMI_RANK=x", False), ("OTHER=3", False)])
def test_only_a_variable_that_the_launcher_set_makes_a_rank(given, is_rank):
    script = f"{given} sh -c 'echo $$; read line'; true"
    environment = {"PATH": os.environ["PATH"], "SLURM_PROCID": "0"}
    with running("sh", "-c", script, env=environment, stdin=subprocess.PIPE) as (launcher, child):
        ranks = launchers.read_launches([sample_of(launcher), sample_of(int(child))]).ranks
    assert ranks == ({int(child): Rank(3, launcher)} if is_rank else {})
