from dataclasses import replace

import pytest

from ebwatch.model import Build, Current, Limit, Notice, Process, Progress
from ebwatch.themes import load_theme
from tests.tui.fixtures import (
    FAILED,
    LARGE,
    PACKAGES,
    RUNNING,
    SMALL,
    STALL_ALERT,
    STALLED,
    dashboard,
    in_event_loop,
    update_of,
)

both_sizes = pytest.mark.parametrize("size", [SMALL, LARGE])


@both_sizes
@in_event_loop
async def test_a_stall_puts_the_diagnosis_above_tree_and_limits(size):
    async with dashboard(update_of(RUNNING), size) as screen:
        screen.watcher.publish(update_of(STALLED, alerts=(STALL_ALERT,)))
        await screen.sees("STALLED", "is deadlocked", "py-spy dump", "webhook ✓ sent", "command ↻ retrying")
        assert screen.y("Diagnosis ·") <= 4
        assert screen.y("Diagnosis ·") < screen.y("▶ 58817") < screen.y("nofile")
        assert "futex" in screen.row("▶ 58817")
        screen.watcher.publish(update_of(RUNNING))
        await screen.until(lambda: "Diagnosis ·" not in screen.text())


@in_event_loop
async def test_a_crowded_stall_keeps_what_matters_on_a_small_screen():
    workers = [Process(60000 + n, 41200, "S", 0.0, 1, 1, "futex", f"worker {n}") for n in range(300)]
    build = replace(
        STALLED,
        processes=(STALLED.processes[0], *workers),
        diagnosis=replace(STALLED.diagnosis, pid=60200, evidence=("long evidence " * 30,) * 9),
        limits={**STALLED.limits, "pids": Limit(300, 300, 299)},
        current=STALLED.current * 8,
    )
    async with dashboard(update_of(build, RUNNING, FAILED, alerts=(STALL_ALERT,) * 5)) as screen:
        await screen.sees("py-spy dump", "▶ 60200", "▲ pids 299/300/300", "+7 more", "more: press d")
        await screen.press("d", "G")
        await screen.sees("kill 58817", "esc back")
        await screen.press("escape")
        await screen.sees("▶ 60200")


@in_event_loop
async def test_doubts_are_spelled_out():
    build = replace(
        RUNNING,
        current=(Current("test_nn", "test_conv", "log", False),),
        tests=replace(RUNNING.tests, partial=True),
        log_only=True,
        loading=0.4,
        processes=(),
        limits={},
        warnings=(Notice("disk", "the disk is nearly full"),),
        notes=("started without --trace",),
    )
    async with dashboard(update_of(build)) as screen:
        await screen.sees("at or after test_nn", "partial counts", "judged from the log alone", "40%  reading the logs")
        await screen.sees("▲ the disk is nearly full", "started without --trace")


@in_event_loop
async def test_a_build_of_which_nothing_is_known():
    async with dashboard(update_of(Build("eb-bare")), LARGE) as screen:
        await screen.sees("UNKNOWN", "eb-bare", "No output yet")
        assert "None ·" not in screen.text()


@pytest.mark.parametrize("theme", ["dark", "light"])
@in_event_loop
async def test_the_theme_colours_the_screen(theme):
    colors = load_theme(theme).colors
    async with dashboard(update_of(STALLED), theme=theme) as screen:
        style = screen.app.screen.get_style_at(3, screen.y("Diagnosis"))
        assert (style.color.triplet.hex, style.bgcolor.triplet.hex) == (colors.bad, colors.background)


@in_event_loop
async def test_resizing_every_view_down_to_almost_nothing_and_back():
    async with dashboard(update_of(replace(STALLED, packages=PACKAGES), FAILED, alerts=(STALL_ALERT,))) as screen:
        before = screen.text()
        for width, height in ((200, 60), (110, 24), (40, 12), (8, 40), (2, 2)):
            await screen.pilot.resize_terminal(width, height)
            await screen.until(lambda height=height: len(screen.rows()) == height)
            await screen.press(*"oe", "enter", *"dsfpra?:", "escape", "b")
        await screen.pilot.resize_terminal(*SMALL)
        await screen.until(lambda: screen.text() == before)


@in_event_loop
async def test_idle_limits_fold_away_unless_a_limit_is_to_blame():
    async with dashboard(update_of(replace(RUNNING, progress=Progress(1, None, "files"))), LARGE) as screen:
        await screen.sees("nofile", "4 more: press r", "peak   240%", "1 file ")
        assert "memlock" not in screen.text()
        await screen.press("r")
        await screen.sees("memlock 0B/64K/64K", "as 14G/∞/∞")
        screen.watcher.publish(update_of(replace(STALLED, diagnosis=replace(STALLED.diagnosis, cause="limit"))))
        await screen.press("b")
        await screen.sees("Diagnosis · limit", "memlock")
