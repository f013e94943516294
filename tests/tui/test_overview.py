from dataclasses import replace

from ebwatch.model import Job
from tests.tui.fixtures import COMPILING, FAILED, RUNNING, STALLED, dashboard, in_event_loop, update_of


def failure(day):
    ending = {"ended_at": f"2024-05-{day:02}T03:12:00+00:00", "elapsed": 60.0 * day, "job": Job(f"47{day:02}")}
    return replace(FAILED, id=f"eb-{day}", easyconfig=f"Old/{day}.0", leftover=False, **ending)


FAILURES = [failure(day) for day in range(1, 21)]


@in_event_loop
async def test_a_live_build_comes_before_failures_and_the_newest_failure_before_older_ones():
    async with dashboard(update_of(*FAILURES)) as screen:
        assert "Old/20.0" in screen.row("❯")
        screen.watcher.publish(update_of(*FAILURES, COMPILING))
        await screen.sees("$ make -j 32")
        await screen.press("o")
        assert "25%   3h 43m" in screen.row("GROMACS")
        assert screen.row("Old/20.0").split()[3:8] == ["4720", "17%", "20m", "May", "20"]


@in_event_loop
async def test_logs_that_name_no_package_are_told_apart_by_the_ends_of_their_paths():
    names = ("first/make.log", "second/make.log", "第三の試み/make.log")
    logs = [replace(COMPILING, id=f"/scratch/project/software/builds/today/{name}", easyconfig=None) for name in names]
    async with dashboard(update_of(*logs)) as screen:
        await screen.press("o")
        await screen.sees(*(f"/{name}" for name in names))


@in_event_loop
async def test_filtering_and_sorting_hold_only_in_the_overview():
    async with dashboard(update_of(*FAILURES, COMPILING)) as screen:
        await screen.press("o", "o", "S")
        assert screen.y("Old/9.0") < screen.y("Old/8.0")
        await screen.press("slash", *"OLD 4707", "enter")
        await screen.sees("filter: OLD 4707", "20 hidden", "1 of 1")
        screen.watcher.publish(update_of(*FAILURES, STALLED))
        await screen.press("enter")
        await screen.sees("1 stalled", "job 4707")
        await screen.press("slash", *"nothing", "enter")
        await screen.sees("No build is left")
        await screen.press("j", "D", "l", "slash", "enter")
        await screen.sees("of 21")


@in_event_loop
async def test_only_ended_builds_are_dismissed_and_they_can_come_back():
    async with dashboard(update_of(*FAILURES, RUNNING)) as screen:
        await screen.press("o", "D")
        await screen.sees("Only a build that has ended")
        await screen.press("j", "D")
        assert "Old/19.0" in screen.row("❯")
        assert "Old/20.0" not in screen.text()
        await screen.press("E")
        await screen.sees("1 of 1 · 1 running", "20 hidden")
        screen.watcher.publish(update_of(*FAILURES))
        await screen.press("b")
        await screen.sees("All builds are dismissed")
        await screen.press("u")
        await screen.sees("20 failed")
