from dataclasses import replace

import pytest

from ebwatch.model import Build, Current, Limit, Notice, Process
from ebwatch.themes import load_theme
from tests.tui.fixtures import FAILED, LARGE, RUNNING, SMALL, STALL_ALERT, STALLED, dashboard, in_event_loop, update_of

both_sizes = pytest.mark.parametrize("size", [SMALL, LARGE])


@both_sizes
@in_event_loop
async def test_a_running_build(size):
    async with dashboard(update_of(RUNNING), size) as screen:
        for text in ("RUNNING", "PyTorch/1.8.1-fosscuda-2020b", "gpu-node-07", "pid 41200"):
            assert text in screen.rows()[0]
        await screen.sees("step test", "silent for 2s", "easyconfig 3 of 12", "$ cd test", "41 of 87 suites")
        await screen.sees("18,204 passed", "2 failed", "✓ memory", "✗ stack", "2 lines recovered from memory")
        assert "from memory · 4s" in screen.row("test_tensorexpr › test_multioutput")
        assert screen.row("58817").strip("│ ").split()[:7] == ["58817", "R", "187%", "2.3G", "65", "18m", "50s"]
        assert "»" in screen.row("test_min_max")
        assert "»" not in screen.row("test_case_59")
        assert "at or after" not in screen.text()
        assert "partial" not in screen.text()


@both_sizes
@in_event_loop
async def test_a_stall_puts_the_diagnosis_above_tree_and_limits(size):
    async with dashboard(update_of(RUNNING), size) as screen:
        screen.watcher.publish(update_of(STALLED, alerts=(STALL_ALERT,)))
        await screen.sees("STALLED", "is deadlocked", "py-spy dump", "webhook ✓ sent", "command ↻ retrying")
        assert screen.y("Diagnosis") == 3
        assert screen.y("Diagnosis") < screen.y("▶ 58817") < screen.y("nofile") <= screen.y("pids")
        assert "futex" in screen.row("▶ 58817")
        screen.watcher.publish(update_of(RUNNING))
        await screen.until(lambda: "Diagnosis" not in screen.text())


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
        await screen.pilot.press("d")
        await screen.sees("kill 58817", "esc back")
        await screen.pilot.press("escape")
        await screen.sees("▶ 60200")


@in_event_loop
async def test_limits_and_remedies_where_there_is_room():
    async with dashboard(update_of(RUNNING), LARGE) as screen:
        assert screen.row("132K").split()[-5:-1] == ["stack", "132K", "8M", "unlimited"]
        assert screen.row("nofile").split()[-5:-1] == ["nofile", "212", "1024", "4096"]
        await screen.sees("stack: pip install py-spy")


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
        await screen.sees("at or after test_nn", "partial counts", "judged from the log alone", "loading logs 40%")
        await screen.sees("▲ the disk is nearly full", "started without --trace")


@in_event_loop
async def test_a_failed_build_shows_its_error():
    async with dashboard(update_of(FAILED)) as screen:
        await screen.sees("FAILED", FAILED.error, "extension 41 of 230")


@in_event_loop
async def test_a_build_of_which_nothing_is_known():
    async with dashboard(update_of(Build("eb-bare")), LARGE) as screen:
        await screen.sees("UNKNOWN", "eb-bare", "No output yet")
        assert "None ·" not in screen.text()


@in_event_loop
async def test_markup_and_escapes_stay_text():
    shown = "[b]x[/][/no][@click=app.quit]"
    text = f"\x1b]0;title\x07\x1b[2J{shown}\x9b\r\u202e漢"
    build = replace(
        STALLED,
        easyconfig=text,
        command=text,
        error=text,
        current=(Current(text, "t"),),
        output=(text,),
        notes=(text,),
        processes=(replace(STALLED.processes[0], cmdline=text),),
        diagnosis=replace(STALLED.diagnosis, cause=text, summary=text),
    )
    alert = replace(STALL_ALERT, event=replace(STALL_ALERT.event, text=text))
    async with dashboard(update_of(build, RUNNING, alerts=(alert,)), (160, 60)) as screen:
        assert screen.text().count(shown) == 11
        assert all(row.isprintable() for row in screen.rows())
        screen.watcher.publish(update_of(notes=(text,)))
        await screen.sees("No build found", shown)
        assert all(row.isprintable() for row in screen.rows())


@pytest.mark.parametrize("theme", ["dark", "light"])
@in_event_loop
async def test_the_theme_colours_the_screen(theme):
    colors = load_theme(theme).colors
    async with dashboard(update_of(STALLED), theme=theme) as screen:
        style = screen.app.screen.get_style_at(3, screen.y("Diagnosis"))
        assert (style.color.triplet.hex, style.bgcolor.triplet.hex) == (colors.bad, colors.background)


@in_event_loop
async def test_resizing_down_to_almost_nothing_and_back():
    async with dashboard(update_of(STALLED, FAILED, alerts=(STALL_ALERT,))) as screen:
        before = screen.text()
        for width, height in ((200, 60), (110, 24), (40, 12), (8, 40), (2, 2)):
            await screen.pilot.resize_terminal(width, height)
            await screen.until(lambda height=height: len(screen.rows()) == height)
        await screen.pilot.resize_terminal(*SMALL)
        await screen.until(lambda: screen.text() == before)
