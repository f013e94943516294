"""What is read from stacks, for kinds of programs that the tests with real ones do not start."""

import pytest

from ebwatch.model import Frame
from ebwatch.samples import ThreadStack
from ebwatch.stall.running_test import find_test_frame
from ebwatch.stall.stacks import group_stacks, place_of


def frames(text):
    """From `function@library`, or `function@/path.py` for Python, innermost first."""
    pairs = (word.split("@") for word in text.split())
    return tuple(Frame(name, at, 1) if at.endswith(".py") else Frame(name, None, None, at) for name, at in pairs)


def thread(*samples, pid=1, tid=1):
    return ThreadStack(pid, tid, tuple(map(frames, samples)))


@pytest.mark.parametrize(
    ("stack", "expected"),
    [
        ("poll@libvendor.so PMPI_Recv@libmpi.so.12 pmpi_recv_@libmpifort.so.12 halo_@a", ("MPI_Recv", "halo_")),
        ("??@libmpi.so.40 mpi_barrier_@libmpi_mpifh.so.40 MAIN__@a", ("MPI_Barrier", "MAIN__")),
        ("PMPI_Wait@libmpi.so.40 PMPI_Bcast@libmpi.so.40 share@libpetsc.so", ("MPI_Bcast", "share")),
        ("__lll_lock_wait@libpthread-2.28.so __pthread_mutex_lock@libpthread-2.28.so f@a", ("pthread_mutex_lock", "f")),
        ("??@libgomp.so.1 GOMP_barrier@libgomp.so.1 solve@libmodel.so", ("GOMP_barrier", "solve")),
        ("solve@libmodel.so main@a __libc_start_main@libc.so.6", (None, "solve")),
    ],
)
def test_the_place_is_the_call_that_the_program_made(stack, expected):
    assert place_of(thread(stack))[:2] == expected


def test_the_place_of_a_running_thread_is_the_usual_one_with_its_share():
    waits = "PMPI_Recv@libmpi.so.40 main@a"
    place = place_of(thread("solve@a main@a", waits, f"opal_progress@libopen-pal.so.40 {waits}", "??@a"))
    assert (place.call, place.function, place.share) == ("MPI_Recv", "main", 0.5)


def test_frames_without_names_give_no_place():
    assert place_of(thread("??@a ??@libc.so.6")) is None
    assert place_of(thread()) is None


def test_ranks_that_spin_in_one_call_are_grouped_after_tests_and_before_idle_threads():
    waits = "PMPI_Recv@libmpi.so.40 main@a"
    groups = group_stacks(
        [
            thread("pthread_cond_wait@libc.so.6 ??@libopenblas.so.0 ??@libc.so.6", tid=5),
            thread(f"a@libmpi.so.40 {waits}", f"b@libmpi.so.40 {waits}"),
            thread(f"a@libmpi.so.40 {waits}", f"a@libmpi.so.40 {waits}", pid=2, tid=2),
            thread("pause@libc.so.6 Pool_Drains_Test::TestBody@a", pid=3, tid=3),
        ]
    )
    assert [(group.pids, group.frames[0].function) for group in groups] == [
        ((3,), "pause"),
        ((1, 2), "PMPI_Recv"),
        ((1,), "pthread_cond_wait"),
    ]


@pytest.mark.parametrize(
    ("stack", "expected"),
    [
        ("test_connection@/b/net.py main@/b/setup.py", None),
        ("test_connection@/b/conftest.py call_fixture_func@/x/_pytest/fixtures.py", None),
        ("test_port@libnet.so main@a", None),
        ("test_gather@/b/test_c10d.py run@/x/lib/python3.9/multiprocessing/process.py", "test_gather"),
        ("test_help@/b/util.py test_a@/b/a.py pytest_pyfunc_call@/x/_pytest/python.py test@/b/run.py", "test_a"),
    ],
)
def test_a_name_alone_does_not_make_a_test(stack, expected):
    found = find_test_frame(frames(stack))
    assert (found and found.function) == expected
