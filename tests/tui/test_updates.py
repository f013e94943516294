import threading
from dataclasses import replace

from ebwatch.tui.build_screen import BuildScreen
from ebwatch.tui.latest_update import LatestUpdate
from ebwatch.tui.toolkit.canvas import Canvas
from ebwatch.tui.toolkit.panel import Panel
from tests.tui.fixtures import LARGE, RUNNING, STALLED, dashboard, in_event_loop, update_of


def test_the_latest_update_notifies_once_for_each_burst():
    wakes = []
    latest = LatestUpdate(lambda: wakes.append(True))
    latest.put("old")
    latest.put("new")
    assert (len(wakes), latest.take(), latest.take()) == (1, "new", None)
    latest.put("later")
    assert len(wakes) == 2


@in_event_loop
async def test_a_burst_from_another_thread_is_drawn_once(monkeypatch):
    async with dashboard(update_of(RUNNING)) as screen:
        shown, show = [], BuildScreen.show
        monkeypatch.setattr(BuildScreen, "show", lambda self, update: (shown.append(update), show(self, update)))

        def burst():
            for number in range(500):
                screen.watcher.publish(update_of(replace(RUNNING, command=f"command {number}")))

        thread = threading.Thread(target=burst)
        thread.start()
        thread.join()
        await screen.sees("command 499")
        assert len(shown) == 1


@in_event_loop
async def test_only_lines_that_differ_are_repainted(monkeypatch):
    async with dashboard(update_of(RUNNING), LARGE) as screen:
        painted, render_line = set(), Canvas.render_line

        def record(self, y):
            painted.add((type(self).__name__, y))
            return render_line(self, y)

        screen.rows()
        monkeypatch.setattr(Canvas, "render_line", record)
        screen.watcher.publish(update_of(replace(RUNNING, silent_for=3.0, elapsed=RUNNING.elapsed + 1)))
        await screen.sees("silent for 3s")
        assert painted == {("BuildHeader", 1)}


@in_event_loop
async def test_a_panel_whose_input_is_the_same_is_not_computed(monkeypatch):
    async with dashboard(update_of(RUNNING), LARGE) as screen:
        drawn, draw = set(), Panel.draw
        monkeypatch.setattr(Panel, "draw", lambda self, *args: drawn.add(type(self).__name__) or draw(self, *args))
        screen.watcher.publish(update_of(replace(RUNNING, output=(*RUNNING.output, "one more"), silent_for=0.0)))
        await screen.sees("one more")
        assert drawn == {"LogTail"}


@in_event_loop
async def test_the_bell_rings_for_a_new_stall_unless_snoozed(monkeypatch):
    async with dashboard(update_of(RUNNING)) as screen:
        rings = []
        monkeypatch.setattr(screen.app, "bell", lambda: rings.append(True))
        screen.watcher.publish(update_of(STALLED, snoozed_for=600))
        await screen.sees("STALLED", "snoozed 10m")
        assert not rings
        screen.watcher.publish(update_of(STALLED, replace(STALLED, id="another")))
        await screen.sees("2 stalled")
        assert len(rings) == 1


@in_event_loop
async def test_panels_keep_still_when_processes_and_tests_end():
    async with dashboard(update_of(RUNNING), LARGE) as screen:
        before = screen.y("─ Limits")
        screen.watcher.publish(update_of(replace(RUNNING, processes=RUNNING.processes[:2], current=())))
        await screen.sees("2 processes")
        assert screen.y("─ Limits") == before
