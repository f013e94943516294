"""Scenes that this kernel cannot stage: other versions' function names, a dead NFS server, a denied system call."""

import pytest

from ebwatch.model import Frame, Limit
from ebwatch.samples import Descriptor, ProcessSample, Socket, StallFacts, Thread, ThreadStack
from ebwatch.stall.diagnosis import diagnose
from ebwatch.stall.stacks import group_stacks
from ebwatch.system.waits import by_wchan

OUTPUT = Descriptor(1, "pipe:[1]", writable=True)
LIMITS = {"nofile": Limit(1024, 4096, 12), "nproc": Limit(4096, 4096, 310)}


def process(pid, ppid, wchan, *descriptors, state="S"):
    wait, fds = by_wchan(wchan, descriptors)
    thread = Thread(pid, "disk" if state == "D" else wait, fds, wchan.decode())
    return ProcessSample(
        pid, ppid, pid, state, 999, 0, 0, 0, 1, (f"p{pid}",), threads=(thread,), descriptors=descriptors, cwd="/apps/b"
    )


def diagnosis_of(*processes, limits=LIMITS, **more):
    eb = process(1, 0, b"pipe_read", Descriptor(9, "pipe:[1]", readable=True))
    pids = tuple(one.pid for one in processes)
    return diagnose(StallFacts(1, True, processes, (eb,), steady=pids, limits=dict.fromkeys(pids, limits), **more))


@pytest.mark.parametrize("wchan", [b"futex_wait_queue_me", b"futex_wait_queue", b"futex_wait", b"futex_do_wait"])
def test_a_deadlock_on_any_kernel_clears_the_limits(wchan):
    found = diagnosis_of(process(2, 1, b"do_wait", OUTPUT), process(3, 2, wchan, OUTPUT))
    assert (found.cause, found.pid) == ("deadlock", 3)
    assert found.evidence[-1] == "Limits are not to blame: open files 12 of 1024, threads 310 of 4096."


@pytest.mark.parametrize(("privileged", "cause"), [((), "limit"), ((2,), "deadlock")])
def test_a_limit_wins_over_the_wait_where_it_applies(privileged, cause):
    limits = {**LIMITS, "nproc": Limit(4096, 4096, 4096)}
    assert diagnosis_of(process(2, 1, b"futex_wait", OUTPUT), limits=limits, privileged=privileged).cause == cause


@pytest.mark.parametrize("wchan", [b"pipe_write", b"anon_pipe_write"])
def test_a_full_pipe_without_the_system_call(wchan):
    parent = process(2, 1, b"do_wait", OUTPUT, Descriptor(3, "pipe:[7]", readable=True))
    found = diagnosis_of(parent, process(3, 2, wchan, OUTPUT, Descriptor(2, "pipe:[7]", writable=True)))
    assert (found.cause, found.pid) == ("pipe", 3)
    assert "pid 2" in found.summary


def test_a_dead_nfs_server():
    found = diagnosis_of(
        process(2, 1, b"rpc_wait_bit_killable", OUTPUT, state="D"),
        mounts={"/": "xfs", "/apps": "nfs4", "/app": "lustre"},
    )
    assert found.cause == "disk-wait"
    assert "/apps (nfs4)" in found.evidence[0] and "rpc_wait_bit_killable" in found.summary


@pytest.mark.parametrize(("cwd", "more"), [(None, ""), ("/apps/b", " Its working directory is on /apps (nfs4).")])
def test_a_working_directory_is_placed_only_if_it_was_read(cwd, more):
    stuck = process(2, 1, b"io_schedule", OUTPUT, state="D")._replace(cwd=cwd)
    found = diagnosis_of(stuck, mounts={"/": "xfs", "/apps": "nfs4"})
    assert found.evidence[0] == f"The mount is not known.{more}"


def test_no_route_out():
    sockets = (Socket(5, "TCP", "connecting", "192.0.2.1:40000", "198.51.100.7:443"),)
    found = diagnosis_of(process(2, 1, b"poll_schedule_timeout", OUTPUT, Descriptor(3, "socket:[5]")), sockets=sockets)
    assert found.cause == "network"
    assert "198.51.100.7:443" in found.summary


@pytest.mark.parametrize(("beside", "cause", "pid"), [(b"do_wait", "network", 3), (b"hrtimer_nanosleep", "unknown", 2)])
def test_a_listener_is_blamed_only_if_all_else_waits_for_it(beside, cause, pid):
    sockets = (Socket(5, "TCP", "listening", "0.0.0.0:29500", "0.0.0.0:0"),)
    listener = process(3, 2, b"poll_schedule_timeout", OUTPUT, Descriptor(3, "socket:[5]"))
    found = diagnosis_of(process(2, 1, beside, OUTPUT), listener, sockets=sockets)
    assert (found.cause, found.pid) == (cause, pid)


def test_thousands_of_processes_are_not_compared_in_pairs(monkeypatch):
    compared = []
    monkeypatch.setattr(ProcessSample, "__eq__", lambda one, other: compared.append(one) or one is other)
    sleepers = [process(pid, 2, b"hrtimer_nanosleep", OUTPUT) for pid in range(3, 2003)]
    assert diagnosis_of(process(2, 1, b"do_wait", OUTPUT), *sleepers).cause == "unknown"
    assert len(compared) <= len(sleepers)


def test_the_end_of_a_pipeline_is_not_waiting_for_an_answer():
    sleeper = process(3, 2, b"hrtimer_nanosleep", Descriptor(1, "pipe:[7]", writable=True))
    tee = process(4, 2, b"pipe_read", Descriptor(0, "pipe:[7]", readable=True), OUTPUT)
    found = diagnosis_of(
        process(2, 1, b"do_wait", OUTPUT), sleeper, tee, last_lines=("test_a (m.T) ... ",), unfinished_line=True
    )
    assert (found.cause, found.pid) == ("unknown", 3)


def test_identical_stacks_are_grouped_and_the_tests_own_frame_is_found():
    wait, own = Frame("wait", "/lib/threading.py", 3), Frame("test_add", "/b/test/test_ops.py", 70)
    wrapper = Frame("test_wrapper", "/lib/site-packages/torch/common.py", 9)
    threads = [(7, (wait,)), (7, (wait, own, wrapper)), (8, (wait,)), (8, (wait,))]
    stacks = group_stacks([ThreadStack(pid, tid, (frames,)) for tid, (pid, frames) in enumerate(threads, 7)])
    assert [(stack.pids, stack.threads, stack.test_frame) for stack in stacks] == [((7,), 1, own), ((7, 8), 3, None)]


def test_a_quote_that_is_cut_within_a_secret_hides_it():
    url = f"https://me:{'SECRET' * 30}@example.org"
    fetch = process(3, 2, b"do_wait")._replace(argv=("curl", url))
    found = diagnosis_of(
        process(2, 1, b"do_wait"), fetch, activity="polling", awake=(2,), last_lines=(f"retrying {url}",) * 3
    )
    assert found.cause == "polling" and "SECRET" not in repr(found)
