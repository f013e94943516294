import re

import pytest

from tests.rig.waiting import wait_for

NO_LOCALE = ["env", "-u", "LC_ALL", "-u", "LC_CTYPE", "-u", "LANG", "-u", "COLORTERM"]


def style_codes(screen):
    return {
        int(code) for codes in re.findall(r"\x1b\[([\d;]+)m", screen.screen(colours=True)) for code in codes.split(";")
    }


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "tests.log"
    path.write_text("test_one (__main__.T) ... ok\ncafé 漢字 end\ntest_two (__main__.T) ... ", encoding="utf-8")
    return path


def test_without_colour_and_unicode_through_a_resize(terminal, ebwatch, log):
    screen = terminal.start(ebwatch.argv(log, prefix=[*NO_LOCALE, "LANG=C", "NO_COLOR=1"]), size=(80, 24))
    assert screen.wait_for_text("cafe ???? end").isascii()
    assert style_codes(screen) <= {0, 1, 4, 7, 22, 24, 27, 39, 49}

    screen.resize(150, 45)
    wait_for(lambda: f"+{'-' * 148}+" in screen.screen(), message=screen.screen)
    screen.keys("?")
    assert screen.wait_for_text("In the log").isascii()
    screen.keys(":", *"quit")
    assert screen.wait_for_text("> Quit").isascii()
    assert style_codes(screen) <= {0, 1, 4, 7, 22, 24, 27, 39, 49}
    screen.keys("Enter")
    screen.wait()


def test_partial_repaints_add_up_to_the_whole_screen(terminal, ebwatch, log):
    screen = terminal.start(ebwatch.argv(log), size=(80, 24))
    lines = ["ok", *(f"{'漢' * (number % 5)}line {'x' * (number * 7 % 40)} {number}" for number in range(30))]
    for end in (18, 25, 26, 31):
        with log.open("a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines[:end])
        screen.wait_for_text("".join(f" {line}\n" for line in lines[end - 8 : end]), timeout=20)


def test_keys_typed_ahead_reach_the_dialog(terminal, ebwatch, log):
    screen = terminal.start(ebwatch.argv(log))
    screen.wait_for_text("test_two")
    screen.keys("t", "7", "m", "Enter")
    screen.wait_for_text("(limit 7m)", timeout=10)


def test_the_cursor_of_the_command_palette_moves_and_scrolls(terminal, ebwatch, log):
    screen = terminal.start(ebwatch.argv(log), size=(80, 24))
    screen.wait_for_text("test_two")
    for key, choice in ((":", "Overview"), ("Up", "Theme: terminal"), ("Up", "Theme: light"), ("Down", "Theme: term")):
        screen.keys(key)
        wait_for(lambda choice=choice: f"❯ {choice}" in screen.screen(), message=screen.screen)
        wait_for(lambda: screen.screen().count("❯") == 1, message=screen.screen)


def test_sixteen_colours_and_no_locale(terminal, ebwatch, log):
    screen = terminal.start(ebwatch.argv(log, prefix=[*NO_LOCALE, "TERM=screen"]))
    screen.wait_for_text("café 漢字 end")
    codes = style_codes(screen)
    assert 36 in codes
    assert not codes & {38, 48, *range(40, 48)}
