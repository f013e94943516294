"""Each workaround does its job, and falls back on stock behaviour when a private name that it uses is removed."""

import os
import pty
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
from rich import cells
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual import _compositor
from textual.drivers import linux_driver
from textual.strip import Strip

from ebwatch.tui.toolkit.textual_internals import (
    clear_text_caches,
    drawing_on,
    send_only_changed_cells,
    terminal_driver,
)
from tests.tui.fixtures import RUNNING, dashboard, in_event_loop, update_of

CONSOLE = Console()


def test_the_module_loads_neither_textual_nor_rich():
    script = "import sys, ebwatch.tui.toolkit.textual_internals; print({'textual', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_textual_draws_on_the_given_stream():
    script = """
import io, sys
from textual.app import App
from ebwatch.tui.toolkit.textual_internals import drawing_on

class Brief(App):
    def on_ready(self):
        self.exit()

with drawing_on(stream := io.StringIO()):
    Brief().run()
print("\\x1b[?1049h" in stream.getvalue())
"""
    result = subprocess.run([sys.executable, "-c", script], input="", capture_output=True, text=True, timeout=60)
    assert (result.stdout, result.stderr) == ("True\n", "")


def test_the_stream_is_put_back_after_an_error():
    original = sys.__stderr__
    with pytest.raises(OSError), drawing_on(object()):
        raise OSError
    assert sys.__stderr__ is original


def one_changed_word():
    return _compositor.ChopsUpdate([{0: Strip([Segment("same new same")])}], [(0, 5, 8)], [[13]])


def sent_for(update):
    sent = []
    app = SimpleNamespace(_display=lambda screen, update: sent.append(update.render_segments(CONSOLE)))
    send_only_changed_cells(app)
    app._display(None, update)
    return sent


def test_only_the_changed_cells_are_sent():
    assert sent_for(one_changed_word()) == ["\x1b[1;6Hnew"]


def test_a_style_is_sent_once_for_changes_that_follow_each_other():
    bold, underline = Style(bold=True), Style(underline=True)
    rows = [[Segment("a 1", bold)], [Segment("b 2", bold), Segment("!", underline)], [Segment("c 3", bold)]]
    spans = [(0, 2, 3), (1, 2, 4), (2, 2, 3)]
    update = _compositor.ChopsUpdate([{0: Strip(row)} for row in rows], spans, [[3], [4], [3]])
    assert sent_for(update) == ["\x1b[1m\x1b[1;3H1\x1b[2;3H2\x1b[0m\x1b[4m!\x1b[0m\x1b[1m\x1b[3;3H3\x1b[0m"]


@in_event_loop
async def test_the_dashboard_sends_only_the_changed_cells():
    async with dashboard(update_of(RUNNING)) as screen:
        update = one_changed_word()
        screen.app._display(screen.app.screen, update)
        assert update.render_segments(CONSOLE) == "\x1b[1;6Hnew"


@pytest.mark.parametrize("gone", ["module", "class"])
def test_without_the_compositor_rows_are_sent_from_their_left_edge(monkeypatch, gone):
    update = one_changed_word()
    if gone == "module":
        monkeypatch.setitem(sys.modules, "textual._compositor", None)
    else:
        monkeypatch.delattr(_compositor, "ChopsUpdate")
    assert sent_for(update) == ["\x1b[1;1Hsame new"]


@pytest.mark.parametrize("name", ["chops", "spans", "chop_ends"])
def test_an_update_without_a_known_field_renders_itself(name):
    update = one_changed_word()
    delattr(update, name)
    update.render_segments = lambda console: "stock"
    assert sent_for(update) == ["stock"]


def test_an_app_without_display_is_left_alone():
    app = SimpleNamespace()
    send_only_changed_cells(app)
    assert not vars(app)


@pytest.mark.parametrize("gone", [None, "_split_cells", "cached_cell_len"])
def test_the_caches_that_rich_has_are_cleared(monkeypatch, gone):
    owners = {"_split_cells": Segment, "cached_cell_len": cells}
    Segment("漢字漢字").split_cells(3)
    cells.cached_cell_len("漢字")
    if gone:
        monkeypatch.delattr(owners.pop(gone), gone)
    caches = [getattr(owner, name) for name, owner in owners.items()]
    assert all(cache.cache_info().currsize for cache in caches)
    clear_text_caches()
    assert not any(cache.cache_info().currsize for cache in caches)


@pytest.fixture
def driver(monkeypatch):
    """The driver on a pty. In place of a restart, it notes whether the old key thread still runs."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTSTP, signal.SIGCONT)}
    master, slave = pty.openpty()
    restarts = []

    def restart(driver):
        restarts.append(key_thread.is_alive())
        driver.attrs_before = ["raw"]

    monkeypatch.setattr(linux_driver.LinuxDriver, "resume_application_mode", restart)
    monkeypatch.setattr("asyncio.get_running_loop", lambda: None)
    with os.fdopen(slave) as stdin:
        monkeypatch.setattr(sys, "__stdin__", stdin)
        made = terminal_driver()(SimpleNamespace(_exit=False))
        stop = made.exit_event
        key_thread = threading.Thread(target=stop.wait, name="keys", daemon=True)
        key_thread.start()
        made._key_thread, made.attrs_before, made.restarts = key_thread, ["cooked"], restarts
        yield made
    stop.set()
    os.close(master)
    for number, handler in handlers.items():
        signal.signal(number, handler)


def test_sigcont_ends_the_old_key_thread_and_keeps_the_original_modes(driver):
    signal.raise_signal(signal.SIGCONT)
    assert (driver.restarts, driver.attrs_before) == ([False], ["cooked"])


def test_sigcont_does_not_restart_an_app_that_closes(driver):
    driver._app._exit = True
    signal.raise_signal(signal.SIGCONT)
    assert driver.restarts == []


@pytest.mark.parametrize("name", ["_app", "_exit", "fileno", "_key_thread", "exit_event", "attrs_before"])
def test_without_a_name_of_the_driver_sigcont_gets_the_stock_handler(driver, name):
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(driver._app if name == "_exit" else driver, name)
        signal.raise_signal(signal.SIGCONT)
    assert driver.restarts == [True]


@in_event_loop
async def test_the_dashboard_starts_without_the_compositor_and_the_driver(monkeypatch):
    monkeypatch.setitem(sys.modules, "textual._compositor", None)
    with monkeypatch.context() as patch:
        patch.delattr(linux_driver, "LinuxDriver")
        assert terminal_driver() is None
    async with dashboard(update_of(RUNNING)) as screen:
        await screen.sees("RUNNING")
