import pytest
from textual import events

from ebwatch.themes import load_theme
from tests.tui.fixtures import RUNNING, dashboard, in_event_loop, key_event, update_of

OPENING_KEYS = [("t",), (":",), ("l", "/")]


@pytest.mark.parametrize("keys", OPENING_KEYS)
@in_event_loop
async def test_text_is_edited_at_the_cursor(keys):
    async with dashboard(update_of(RUNNING)) as screen:
        await screen.press(*keys, *"junk", "ctrl+u", *"qjx", "backspace", "left", "z", "end", "?")
        await screen.sees("qzj?")
        assert "junk" not in screen.text()


@pytest.mark.parametrize("keys", OPENING_KEYS)
@in_event_loop
async def test_pasted_log_text_stays_text(keys):
    async with dashboard(update_of(RUNNING)) as screen:
        await screen.press("c", *keys, "ctrl+v", "<")
        screen.app.post_message(events.Paste("\x1b[2J[b]bold[/][@click=x]\x07\nsecond line"))
        await screen.sees("<[b]bold[/][@click=x]")
        assert all(row.isprintable() for row in screen.rows())
        assert "second line" not in screen.text()


@pytest.mark.parametrize("keys", OPENING_KEYS)
@in_event_loop
async def test_the_end_of_a_long_text_stays_visible(keys):
    async with dashboard(update_of(RUNNING)) as screen:
        await screen.press(*keys)
        screen.app.post_message(events.Paste("x" * 200 + "-the-end"))
        await screen.sees("xxx-the-end")


@in_event_loop
async def test_keys_that_arrive_at_once_keep_their_order():
    async with dashboard(update_of(RUNNING)) as screen:
        for key in ("t", "9", "backspace", "7", "m", "enter"):
            screen.app.post_message(key_event(key))
        await screen.until(lambda: screen.watcher.actions)
        assert screen.watcher.actions[0].seconds == 420


@in_event_loop
async def test_the_palette_wraps_scrolls_and_takes_a_click():
    async with dashboard(update_of(RUNNING)) as screen:
        await screen.press(":", "up")
        await screen.sees("❯ Theme: terminal")
        await screen.press("tab", "ctrl+n")
        await screen.sees("❯ Build ")
        assert screen.text().count("❯") == 1
        await screen.press(*"zzz", "down", "enter")
        await screen.sees("No command matches")
        await screen.press("ctrl+u")
        await screen.sees("❯ Overview")
        await screen.pilot.click(offset=(10, screen.y("Suites")))
        await screen.sees("USUAL")


@pytest.mark.parametrize("theme", ["dark", "light"])
@in_event_loop
async def test_the_field_has_the_colours_of_the_theme(theme):
    colors = load_theme(theme).colors
    async with dashboard(update_of(RUNNING), theme=theme) as screen:
        await screen.press(":")
        x, y = screen.row("type to search").index("type"), screen.y("type to search")
        cursor, placeholder = (screen.app.screen.get_style_at(column, y) for column in (x - 1, x))
        assert cursor.reverse
        assert (placeholder.color.triplet.hex, placeholder.bgcolor.triplet.hex) == (colors.muted, colors.background)
