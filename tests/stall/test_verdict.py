"""The table of states in docs/stalls.md, on made-up samples and a fake clock."""

import pytest

from ebwatch.model import Frame
from ebwatch.samples import Descriptor, ProcessSample, Thread, ThreadStack
from ebwatch.stall.activity import Activity
from ebwatch.stall.measurements import (
    BytesRead,
    Counters,
    FileActivity,
    Look,
    MemoryChange,
    RunningThread,
    TcpSocket,
    WaitingThread,
)
from ebwatch.stall.stall_clock import StallClock, Thresholds

THRESHOLDS = Thresholds(idle=900, busy=7200)


def process(pid=10, cpu=0.0, reaped=0.0, wait="sleep", switches=0, argv=("prog",), fds=(), ppid=1, **more):
    threads = (Thread(pid, wait, fds, switches=switches),)
    return ProcessSample(pid, ppid, pid, "S", 1e6, cpu, reaped, 0, 1, argv, threads=threads, **more)


def idle(second):
    return [process()]


def polling(second):
    return [process(switches=second, reaped=second / 500), process(100 + second, argv=("sleep", "5"))]


def polling_through_pipes(second):
    return [process(switches=second, written=100 * second)]


def spinning(second):
    return [process(cpu=second, wait="running")]


def starved(second):
    return [process(cpu=second / 100, wait="running")]


def compiling(second):
    return [
        process(reaped=second // 20 * 20),
        process(100 + second // 20, cpu=second % 20, argv=("cc1", f"{second // 20}.c")),
    ]


def writing(second):
    return [process(switches=second, descriptors=(Descriptor(3, "/dev/shm/out", writable=True, offset=second // 60),))]


def filling_a_mapping(second):
    return [process(switches=second, mapped=1000 * (1 + second))]


def polling_under_memory_pressure(second):
    return [process(switches=second, mapped=(9 - second // 60 % 2) << 20)]


def busy_then_idle(second):
    return [process(cpu=min(second, 3000))]


def collecting_garbage(second):
    return [process(switches=second, cpu=(second + 300) // 600 * 10 + min(10, (second + 300) % 600))]


def computing_in_bursts(second):
    return [process(switches=second, cpu=second // 120 * 20 + min(20, second % 120))]


def first_stall(tree, counters=lambda second: Counters(), prints_dots=False):
    clock = StallClock(0)
    for second in range(0, 9000, 5):
        if prints_dots and second % 60 == 0:
            clock.weak_progress(second)
        if activity := clock.watch_activity(second, THRESHOLDS):
            activity.observe(second, tree(second), FileActivity(counters=counters(second)))
        if clock.judge(second, THRESHOLDS, processes_visible=True) == "stalled":
            return second, activity.kind(THRESHOLDS.idle / 2)
    return None


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (idle, (900, "idle")),
        (polling, (900, "polling")),
        (polling_through_pipes, (900, "polling")),
        (spinning, (7200, "busy")),
        (starved, (7200, "busy")),
        (busy_then_idle, (3900, "idle")),
        (collecting_garbage, (900, "polling")),
        (compiling, None),
        (writing, None),
        (filling_a_mapping, None),
        (polling_under_memory_pressure, (900, "polling")),
    ],
)
def test_when_a_silent_tree_is_stalled(tree, expected):
    assert first_stall(tree) == expected


def test_bursts_that_add_up_are_computing():
    assert first_stall(computing_in_bursts)[0] >= THRESHOLDS.busy


def assert_stalls_on_the_idle_clock(stall):
    assert stall is not None
    assert THRESHOLDS.idle <= stall[0] <= THRESHOLDS.idle + 120
    assert stall[1] == "polling"


def test_a_poller_that_always_queues_for_a_cpu_is_not_busy():
    def counters(second):
        return Counters(running=(RunningThread(10, second / 100, 500 * second, 500 * second, 0, 0),))

    assert_stalls_on_the_idle_clock(first_stall(starved, counters))


def test_reading_nothing_is_waiting():
    def counters(second):
        return Counters(running=(RunningThread(10, second, second, 0, 600_000 * second, 4096),))

    assert_stalls_on_the_idle_clock(first_stall(spinning, counters))


def ranks(second):
    return [process(pid, cpu=second, wait="running") for pid in (10, 11)]


def look(waiting=(10, 11), computing=(), shared_pages=0, place="MPI_Recv < main"):
    threads = tuple(WaitingThread(pid, pid, frozenset([place]), is_in_mpi=True) for pid in waiting)
    return Counters(looks=(Look(threads, computing, tuple(MemoryChange(pid, shared_pages, 2) for pid in waiting)),))


@pytest.mark.parametrize(
    "counters",
    [lambda second: look(), lambda second: look((10,), (11,)) if second % 200 == 0 else look()],
    ids=["all looks agree", "a look goes astray"],
)
def test_ranks_that_all_wait_are_not_computing(counters):
    assert_stalls_on_the_idle_clock(first_stall(ranks, counters))


@pytest.mark.parametrize(
    "counters",
    [
        lambda second: look(shared_pages=1),
        lambda second: look(shared_pages=None),
        lambda second: look((10,), (11,)),
        lambda second: look(place=f"MPI_Recv < phase{second}"),
        lambda second: Counters(looks=(Look(),)),
    ],
    ids=["messages pass", "memory unread", "one computes", "they move on", "no stacks"],
)
def test_other_ranks_stay_on_the_busy_clock(counters):
    assert first_stall(ranks, counters) == (7200, "busy")


def wrapper_around(wait, name="bash", load=0.0):
    def tree(second):
        parent = process(argv=(name,), switches=second, written=second // 60, cpu=load * second)
        return [parent, process(11, ppid=10, wait=wait)]

    return tree


@pytest.mark.parametrize("tree", [wrapper_around("lock"), wrapper_around("lock", "python"), wrapper_around("sleep")])
def test_dots_do_not_cover_for_a_test_that_never_wakes(tree):
    assert_stalls_on_the_idle_clock(first_stall(tree, prints_dots=True))


@pytest.mark.parametrize(
    "tree",
    [
        polling,
        wrapper_around("accept"),
        wrapper_around("write"),
        wrapper_around("file-lock"),
        wrapper_around("sleep", "python"),
        wrapper_around("lock", "python", load=0.1),
    ],
)
def test_the_dots_of_tests_are_progress_beside_an_idle_helper(tree):
    assert first_stall(tree, prints_dots=True) is None


def downloading(second):
    return [process(wait="poll", fds=(3,), switches=second, descriptors=(Descriptor(3, "socket:[7]"),))]


@pytest.mark.parametrize("prints_dots", [False, True])
def test_a_download_is_stalled_only_once_its_data_stops(prints_dots):
    def counters(second):
        return Counters(sockets=(TcpSocket("socket:[7]", False, 10 * min(second, 3000)),))

    assert first_stall(downloading, counters, prints_dots) == (3900, "polling")


@pytest.mark.parametrize(("passed_on", "expected"), [(0, None), (1, (900, "polling"))], ids=["tail", "cat"])
def test_text_in_a_pipe_is_work_only_if_it_cannot_be_seen(passed_on, expected):
    def tree(second):
        return [
            process(switches=second, written=second, descriptors=(Descriptor(1, "pipe:[7]", writable=True),)),
            process(11, written=passed_on * second, descriptors=(Descriptor(0, "pipe:[7]", readable=True),)),
        ]

    assert first_stall(tree, lambda second: Counters(bytes_read=(BytesRead(11, second),))) == expected


@pytest.mark.parametrize(("quiet_for", "expected"), [(20.0, "quiet"), (2000.0, "stalled")])
def test_a_first_look_knows_when_a_slow_download_last_moved(quiet_for, expected):
    clock = StallClock(0, silent_for=3000)
    counters = Counters(sockets=(TcpSocket("socket:[7]", False, 999, quiet_for=quiet_for),))
    for second in range(3):
        clock.watch_activity(second, THRESHOLDS).observe(second, downloading(second), FileActivity(counters=counters))
    assert not clock.undecided(2, THRESHOLDS)
    assert clock.judge(2, THRESHOLDS, processes_visible=True) == expected


def test_a_stall_is_still_the_same_after_the_clock_was_held():
    clock, held = StallClock(0), 0
    for second in range(0, 3000, 5):
        if second == 2500:
            began, held = clock.stalled_at, 5000
            clock.pause(held)
        if activity := clock.watch_activity(second + held, THRESHOLDS):
            activity.observe(second + held, writing(min(second, 1000)), FileActivity())
        state = clock.judge(second + held, THRESHOLDS, processes_visible=True)
    assert (state, clock.stalled_at) == ("stalled", began)


def test_a_sleep_that_is_caught_ending_does_not_restart_the_clock():
    def tree(second):
        name = "[sleep]" if second % 300 == 5 else "sleep"
        sleep = process(100 + second // 10, ppid=10, argv=(name,))._replace(age=second % 10)
        return [*wrapper_around("lock")(second), sleep]

    assert_stalls_on_the_idle_clock(first_stall(tree, prints_dots=True))


def test_an_attempt_that_is_caught_connecting_does_not_restart_the_clock():
    def tree(second):
        return [process(switches=second, descriptors=(Descriptor(3, f"socket:[{second // 300}]"),))]

    def counters(second):
        socket = TcpSocket(f"socket:[{second // 300}]", False, 1 + second % 300 * 30)
        return Counters(sockets=(socket,) if second % 300 < 10 else ())

    assert_stalls_on_the_idle_clock(first_stall(tree, counters))


@pytest.mark.parametrize(("sleeps", "reads"), [(2, 0), (0, 900)], ids=["polls", "reads nothing"])
def test_a_thread_that_gets_no_turn_between_two_samples_has_not_begun_to_compute(sleeps, reads):
    def counters(second):
        turns = second // 10
        return Counters(running=(RunningThread(10, turns / 1000, turns, sleeps * turns, reads * turns, 0),))

    assert_stalls_on_the_idle_clock(first_stall(starved, counters))


def test_looks_that_take_minutes_to_agree_do_not_delay_the_alert():
    assert first_stall(ranks, lambda second: look() if second % 80 == 0 else Counters()) == (900, "polling")


def test_ranks_that_pass_a_message_now_and_then_stay_on_the_busy_clock():
    def counters(second):
        looks = look(shared_pages=1).looks + 3 * look().looks
        return Counters(looks=looks if second % 60 == 0 else ())

    assert first_stall(ranks, counters)[0] >= THRESHOLDS.busy


def test_a_meter_that_is_mostly_seen_queueing_for_a_cpu_still_covers_for_nothing():
    def tree(second):
        return downloading(second) if second % 200 < 60 else [process(wait="running", switches=second)]

    def counters(second):
        return Counters(sockets=(TcpSocket("socket:[7]", False, 9999),))

    assert_stalls_on_the_idle_clock(first_stall(tree, counters, prints_dots=True))


def test_a_sleep_that_queues_to_start_is_not_computing():
    def tree(second):
        return [process(switches=second), process(100 + second // 15, ppid=10, wait="running", argv=("sleep", "2"))]

    assert_stalls_on_the_idle_clock(first_stall(tree))


def test_the_first_look_at_one_rank_does_not_undo_the_looks_at_another():
    def counters(second):
        first = Look(look((11,)).looks[0].waiting, memory=(MemoryChange(11, None, None),))
        return Counters(looks={50: 3 * look((10,)).looks, 100: (first, *2 * look((11,)).looks)}.get(second, ()))

    assert_stalls_on_the_idle_clock(first_stall(ranks, counters))


def test_the_looks_supply_the_stack_of_a_rank_that_got_no_cpu_at_the_alert():
    seen = tuple(ThreadStack(pid, pid, ((Frame("MPI_Recv", None, None),),)) for pid in (10, 11))
    taken = ThreadStack(10, 10, ((Frame("opal_progress", None, None),),))
    activity, looks = Activity(30, 900, with_past=False), 3 * (look().looks[0]._replace(stacks=seen),)
    activity.observe(0, ranks(0), FileActivity(counters=Counters(looks=looks)))
    assert activity.with_waiting_stacks([taken]) == (taken, seen[1])


def test_threads_that_hand_work_over_are_busy_though_each_look_catches_only_one():
    def tree(second):
        return [process(cpu=second)._replace(threads=(Thread(10, "running"), Thread(11, "running")))]

    def counters(second):
        caught = WaitingThread(10, 10 + second // 5 % 2, frozenset(["sched_yield"]))
        return Counters(looks=(Look((caught,), memory=(MemoryChange(10, 0, 2),)),))

    assert first_stall(tree, counters) == (7200, "busy")
