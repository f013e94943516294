from dataclasses import fields, is_dataclass, replace

from rich.cells import cell_len

from tests.tui.fixtures import FAILED, HUGE, PACKAGES, STALL_ALERT, STALLED, dashboard, in_event_loop, update_of

SHOWN = "[b][/][@click=x]"
HOSTILE = f"\x1b]0;title\x07\x1b[2J{SHOWN}\x9b\r\n\u202e漢"


def poisoned(value):
    if isinstance(value, str):
        return HOSTILE + value
    if isinstance(value, tuple):
        return tuple(map(poisoned, value))
    if isinstance(value, dict):
        return {poisoned(key): poisoned(item) for key, item in value.items()}
    if is_dataclass(value):
        return replace(value, **{field.name: poisoned(getattr(value, field.name)) for field in fields(value)})
    return value


def assert_harmless(screen):
    assert all(row.isprintable() and cell_len(row) == HUGE[0] for row in screen.rows()), screen.text()


@in_event_loop
async def test_markup_and_escapes_stay_text_in_every_view():
    update = poisoned(
        update_of(replace(STALLED, error="error", packages=PACKAGES), FAILED, alerts=(STALL_ALERT,), notes=("note",))
    )
    async with dashboard(update, HUGE) as screen:
        for keys in ("b", "o", "e", "enter", "d", "s", ("f", "enter"), "p", "r", "a", "y", "x"):
            await screen.press(*keys)
            assert SHOWN in "".join(screen.rows()[4:] if keys != "o" else screen.rows()), keys
            assert_harmless(screen)
        await screen.press("escape")
        screen.watcher.publish(update_of(notes=(HOSTILE + "note",), outcome=HOSTILE))
        await screen.sees("No build found")
        assert screen.text().count(SHOWN) == 2
        assert_harmless(screen)
