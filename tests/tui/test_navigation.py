import pytest

from tests.tui.fixtures import COMPILING, FAILED, RUNNING, STALLED, dashboard, in_event_loop, update_of


@pytest.mark.parametrize(("down", "up"), [("down", "up"), ("j", "k")])
@in_event_loop
async def test_keys_select_a_build(down, up):
    async with dashboard(update_of(STALLED, COMPILING, FAILED)) as screen:
        await screen.sees("❯ ■ STALLED", "is deadlocked")
        await screen.press(down, down, down)
        await screen.sees("❯ ✗ FAILED", FAILED.error)
        await screen.press(up)
        await screen.sees("❯ ● RUNNING", "$ make -j 32")


@in_event_loop
async def test_the_first_build_is_shown_until_the_user_picks_one():
    async with dashboard(update_of(COMPILING, RUNNING)) as screen:
        await screen.sees("$ make -j 32")
        screen.watcher.publish(update_of(STALLED, COMPILING))
        await screen.sees("is deadlocked")
        await screen.press("j")
        screen.watcher.publish(update_of(COMPILING, RUNNING, FAILED))
        await screen.sees("leftover", "$ make -j 32")
        screen.watcher.publish(update_of(STALLED, FAILED, COMPILING))
        await screen.sees("2 of 3", "$ make -j 32")
        screen.watcher.publish(update_of(RUNNING, FAILED))
        await screen.sees("$ cd test")


@in_event_loop
async def test_from_nothing_to_a_build():
    async with dashboard(None) as screen:
        await screen.sees("Looking for builds")
        await screen.press("j")
        screen.watcher.publish(update_of(notes=("/tmp/eb-x is a socket",)))
        await screen.sees("No build found", "/tmp/eb-x is a socket", "ebwatch demo")
        screen.watcher.publish(update_of(RUNNING))
        await screen.sees("RUNNING")
        assert "No build found" not in screen.text()


@in_event_loop
async def test_a_build_that_ebwatch_started_is_said_to_be_starting():
    async with dashboard(None, owns_build=True) as screen:
        await screen.sees("The build is starting")
        screen.watcher.publish(update_of(notes=("a note",)))
        await screen.sees("The build is starting", "a note")
        assert "another terminal" not in screen.text()
        screen.watcher.publish(update_of(RUNNING))
        await screen.sees("RUNNING")


@pytest.mark.parametrize("key", ["q", "ctrl+c"])
@in_event_loop
async def test_quitting(key):
    async with dashboard(update_of(RUNNING)) as screen:
        assert screen.app.return_code is None
        await screen.press(key)
        assert screen.app.return_code == 0
