import subprocess
import sys
from dataclasses import asdict

import pytest

from ebwatch.base.errors import UsageError
from ebwatch.themes import load_theme, theme_names


def refusal(name_or_path):
    with pytest.raises(UsageError) as caught:
        load_theme(name_or_path)
    assert str(caught.value).isprintable()
    return str(caught.value)


def luminance(color):
    channels = [int(color[start : start + 2], 16) / 255 for start in (1, 3, 5)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def test_built_in_themes():
    assert theme_names() == ["dark", "high-contrast", "light", "terminal"]
    assert load_theme("dark").dark
    assert not load_theme("light").dark


@pytest.mark.parametrize(("name", "least"), [("dark", 4.5), ("light", 4.5), ("high-contrast", 7)])
def test_every_text_colour_has_enough_contrast(name, least):
    colors = asdict(load_theme(name).colors)
    grounds = [colors.pop("background"), colors.pop("surface")]
    del colors["border"]
    for role, color in colors.items():
        for ground in grounds:
            low, high = sorted((luminance(color), luminance(ground)))
            assert (high + 0.05) / (low + 0.05) >= least, role


def test_a_users_file_falls_back_on_the_built_in_colours(tmp_path):
    path = tmp_path / "paper.yaml"
    path.write_text('version: 1\ndark: false\ncolors: {accent: "#F0a", bad: bright_red}')
    theme = load_theme(str(path))
    assert (theme.name, theme.dark, theme.colors.accent) == ("paper", False, "#ff00aa")
    assert theme.colors.bad == "bright_red"
    assert theme.colors.text == load_theme("light").colors.text


@pytest.mark.parametrize(
    ("content", "cause", "remedy"),
    [
        (b"", "no version", "version: 1"),
        (b"dark: true", "no version", "version: 1"),
        (b"version: 2", "unknown version 2", "version: 1"),
        (b"version: 1\ncolours: {}", "unknown key 'colours'", "colors"),
        (b"version: 1\ndark: very", "dark is 'very'", "true or false"),
        (b"version: 1\ncolors: [red]", "expected", "accent"),
        (b"version: 1\ncolors: {acent: '#fff'}", "unknown colour 'acent'", "accent"),
        (b"version: 1\ncolors: {bad: reddish}", "bad is 'reddish'", "hex colour"),
        (b"version: 1\ncolors:\n  bad: #ff0000", "bad is empty", "in quotes"),
        (b"version: 1\ncolors: {a: b: c}", "not valid YAML", "line 2"),
        (b"\xff\x00\x80", "not valid YAML", "Check"),
    ],
)
def test_a_bad_file_gets_cause_and_remedy(tmp_path, content, cause, remedy):
    path = tmp_path / "mine.yaml"
    path.write_bytes(content)
    message = refusal(path)
    assert str(path) in message
    assert cause in message
    assert remedy in message


def test_an_unknown_name_gets_the_known_ones():
    assert "unknown theme 'drak'; use dark, " in refusal("drak")


def test_files_that_cannot_be_read(tmp_path):
    assert "No such file" in refusal(tmp_path / "two\nlines.yaml")
    assert "is a directory" in refusal(tmp_path)


def test_loading_a_theme_imports_no_terminal_library():
    script = "import sys, ebwatch.themes as t; t.load_theme('dark'); print({'textual', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
