from dataclasses import replace

from ebwatch.interface import Action
from ebwatch.render.report import report
from ebwatch.themes import load_theme
from tests.tui.fixtures import COMPILING, RUNNING, STALLED, dashboard, in_event_loop, update_of


@in_event_loop
async def test_the_overview_scrolls_through_many_builds_and_opens_one():
    builds = [replace(COMPILING, id=f"eb-{n}", easyconfig=f"Package/{n}.0", command=f"make {n}") for n in range(250)]
    async with dashboard(update_of(*builds, STALLED)) as screen:
        await screen.press("o")
        await screen.sees("❯ ■ STALLED", "1 of 251 · 1 stalled · 250 running")
        await screen.press("G", "k")
        assert "Package/248.0" in screen.row("❯")
        await screen.press("enter")
        await screen.sees("$ make 248")
        await screen.press("o", "g", "pagedown")
        await screen.sees("17 of 251")


@in_event_loop
async def test_a_new_stall_does_not_replace_the_build_being_studied():
    async with dashboard(update_of(COMPILING)) as screen:
        await screen.press("p")
        screen.watcher.publish(update_of(STALLED, replace(COMPILING, step="install")))
        await screen.sees("GROMACS", "step install")
        await screen.press("escape")
        await screen.sees("is deadlocked")


@in_event_loop
async def test_new_failures_come_first_and_a_group_stays_open_when_the_history_arrives():
    unknown = tuple(replace(one, seen_before=None) for one in RUNNING.failures)
    async with dashboard(update_of(replace(RUNNING, failures=unknown))) as screen:
        await screen.press("f", "enter")
        await screen.sees("no history", "TestNN.test_pool")
        marked = tuple(replace(one, seen_before=one.group == 0) for one in unknown)
        groups = tuple(replace(one, example=replace(one.example, seen_before=True)) for one in RUNNING.failure_groups)
        screen.watcher.publish(update_of(replace(RUNNING, failures=marked, failure_groups=groups)))
        await screen.sees("1 new, 2 seen before", "seen test_nn › TestNN.test_pool")
        assert screen.y("new  crash") < screen.y("seen tolerance")


@in_event_loop
async def test_the_time_lost_to_retries_is_shown_without_suites_too():
    async with dashboard(update_of(replace(RUNNING, suites=(), retry_seconds=90.0))) as screen:
        await screen.press("s")
        await screen.sees("No test suite", "1m 30s lost to retries.")


@in_event_loop
async def test_suites_sort_and_the_cursor_keeps_its_suite():
    async with dashboard(update_of(RUNNING)) as screen:
        for keys, first in (("s", "test_tensorexpr"), ("s", "test_c10d"), ("ss", "test_nn"), ("s", "test_nn")):
            await screen.press(*keys)
            assert first in screen.row("❯")
        await screen.press("S")
        assert screen.y("test_autograd") < screen.y("test_nn")
        await screen.press("G")
        longer = (*RUNNING.suites, replace(RUNNING.suites[2], name="test_new"))
        screen.watcher.publish(update_of(replace(RUNNING, suites=longer)))
        await screen.sees("test_new")
        assert "test_nn" in screen.row("❯")


@in_event_loop
async def test_a_failure_folds_from_within_its_excerpt():
    async with dashboard(update_of(RUNNING)) as screen:
        await screen.press("f", "enter", "j", "j")
        assert "Traceback" in screen.row("❯")
        await screen.press("left")
        assert "Traceback" not in screen.text()
        assert "tolerance" in screen.row("❯")


@in_event_loop
async def test_processes_fold_and_are_acted_on():
    async with dashboard(update_of(RUNNING)) as screen:
        await screen.press("x")
        await screen.sees("No process is at fault")
        await screen.press("p", "x")
        await screen.sees("That is the build itself")
        await screen.press("j", "j", "enter")
        assert screen.row("❯").split()[1:7] == ["52002", "S", "0%", "310M", "187%", "2.7G"]
        assert "(+2)" in screen.row("❯")
        assert "58817" not in screen.text()
        await screen.press("x", "escape", "right", "j", "x", "y", "j", "y", "g", "y")
        assert screen.watcher.shown == [Action("show", RUNNING.id)]
        assert screen.watcher.actions == [
            Action("end", RUNNING.id, 58817),
            Action("stacks", RUNNING.id, 58840),
            Action("native-stacks", RUNNING.id, 58840),
        ]


@in_event_loop
async def test_copying_and_saving():
    async with dashboard(update_of(RUNNING)) as screen:
        await screen.press("c")
        assert screen.app.clipboard == report([RUNNING])
        await screen.press("C")
        assert screen.app.clipboard.splitlines() == [rerun.command for rerun in RUNNING.reruns]
        await screen.press("s", "C")
        await screen.sees("No rerun command is known for test_tensorexpr")
        await screen.press("j", "W", "w")
        texts = [RUNNING.reruns[0].command, report([RUNNING])]
        assert screen.watcher.actions == [Action("save", RUNNING.id, text=text) for text in texts]
        screen.watcher.publish(update_of(RUNNING, outcome="Saved report.md"))
        await screen.sees("Saved report.md")


@in_event_loop
async def test_snoozing_waking_and_the_threshold():
    async with dashboard(update_of(RUNNING)) as screen:
        await screen.press("z", "enter", "t", *"5q", "enter")
        await screen.sees("That is not a time")
        await screen.press("backspace", "m", "enter")
        screen.watcher.publish(update_of(RUNNING, snoozed_for=3600))
        await screen.sees("snoozed 1h")
        await screen.press("z")
        asked = [(action.kind, action.seconds) for action in screen.watcher.actions]
        assert asked == [("snooze", 3600), ("threshold", 300), ("snooze", 0)]


@in_event_loop
async def test_the_command_palette_changes_theme_and_view():
    async with dashboard(update_of(RUNNING)) as screen:
        await screen.press("ctrl+p", *"light", "enter")
        light = load_theme("light").colors.background
        await screen.until(lambda: screen.app.screen.get_style_at(3, 1).bgcolor.name == light)
        await screen.press(":", *"termin", "enter")
        await screen.until(lambda: screen.app.screen.get_style_at(3, 1).bgcolor.is_default)
        await screen.press(":", *"suites", "enter")
        await screen.sees("USUAL")


@in_event_loop
async def test_the_log_opens_and_the_dashboard_is_current_after_it():
    async with dashboard(update_of(RUNNING)) as screen:
        await screen.press("l")
        await screen.sees(f"the log of {RUNNING.id}")
        screen.watcher.publish(update_of(STALLED))
        await screen.press("escape")
        await screen.sees("is deadlocked")


@in_event_loop
async def test_the_mouse_picks_builds_tabs_and_rows():
    async with dashboard(update_of(COMPILING, RUNNING)) as screen:
        await screen.pilot.click(offset=(20, screen.y("PyTorch")))
        await screen.sees("2 of 2")
        await screen.press("tab")
        await screen.pilot.click(offset=(screen.rows()[0].index("Suites"), 0))
        await screen.sees("USUAL")
        await screen.pilot.click(offset=(20, screen.y("test_autograd")))
        assert "test_autograd" in screen.row("❯")


@in_event_loop
async def test_suites_have_no_column_for_usual_times_without_an_earlier_build():
    suites = tuple(replace(suite, usual=None) for suite in RUNNING.suites)
    async with dashboard(update_of(replace(RUNNING, suites=suites))) as screen:
        await screen.press("s")
        await screen.sees("PASS")
        assert "USUAL" not in screen.text()
