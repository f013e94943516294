"""Turn a theme into the styles that spans name."""

from __future__ import annotations

from dataclasses import asdict

from rich.style import Style
from textual.theme import Theme

from ebwatch.themes import ThemeSpec


class Palette:
    """A style is a row of words: the name of a theme colour, `bold`, `reverse`, or `raised` for the surface colour."""

    def __init__(self, theme: ThemeSpec) -> None:
        colors = theme.colors
        self._base = Style(color=colors.text, bgcolor=colors.background)
        self._styles: dict[str, Style] = {}
        self._words = {name: Style(color=color) for name, color in asdict(colors).items()}
        self._words.update(bold=Style(bold=True), reverse=Style(reverse=True), raised=Style(bgcolor=colors.surface))

    def style(self, words: str) -> Style:
        if words not in self._styles:
            self._styles[words] = Style.chain(self._base, *(self._words[word] for word in words.split()))
        return self._styles[words]


def textual_theme(theme: ThemeSpec) -> Theme:
    """The same colours for what Textual draws itself."""
    colors = theme.colors
    return Theme(
        name="ebwatch",
        dark=theme.dark,
        primary=colors.accent,
        accent=colors.accent,
        success=colors.good,
        warning=colors.warning,
        error=colors.bad,
        foreground=colors.text,
        background=colors.background,
        surface=colors.surface,
        panel=colors.surface,
    )
