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
    screen.keys("q")
    screen.wait()


def test_sixteen_colours_and_no_locale(terminal, ebwatch, log):
    screen = terminal.start(ebwatch.argv(log, prefix=[*NO_LOCALE, "TERM=screen"]))
    screen.wait_for_text("café 漢字 end")
    codes = style_codes(screen)
    assert 36 in codes
    assert not codes & {38, 48, *range(40, 48)}
