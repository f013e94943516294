"""The table of states in docs/stalls.md, on made-up samples and a fake clock."""

import pytest

from ebwatch.samples import Descriptor, ProcessSample, Thread
from ebwatch.stall.activity import FileActivity
from ebwatch.stall.stall_clock import StallClock, Thresholds

THRESHOLDS = Thresholds(idle=900, busy=7200)


def process(pid=10, cpu=0.0, reaped=0.0, wait="sleep", switches=0, argv=("prog",), **more):
    threads = (Thread(pid, wait, switches=switches),)
    return ProcessSample(pid, 1, pid, "S", 1e6, cpu, reaped, 0, 1, argv, threads=threads, **more)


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


def first_stall(tree):
    clock = StallClock(0)
    for second in range(0, 9000, 5):
        if activity := clock.watch_activity(second, THRESHOLDS):
            activity.observe(second, tree(second), FileActivity())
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
        (compiling, None),
        (writing, None),
        (filling_a_mapping, None),
        (polling_under_memory_pressure, (900, "polling")),
    ],
)
def test_when_a_silent_tree_is_stalled(tree, expected):
    assert first_stall(tree) == expected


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
