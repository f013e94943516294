"""Turn a theme into the styles that spans name."""

from __future__ import annotations

from dataclasses import asdict

from rich.segment import Segment
from rich.style import Style
from textual.theme import BUILTIN_THEMES, Theme

from ebwatch.themes import ThemeSpec
from ebwatch.tui.toolkit.lines import Line


class Palette:
    """A style is a row of words: a theme colour, `bold`, `underline`, `reverse`, `raised` (bars) or `selected`."""

    def __init__(self, theme: ThemeSpec) -> None:
        self.use(theme)

    def use(self, theme: ThemeSpec) -> None:
        colors = theme.colors
        self._base = Style(color=colors.text, bgcolor=colors.background)
        self._styles: dict[str, Style] = {}
        self._words = {name: Style(color=color) for name, color in asdict(colors).items()}
        raised = Style(bgcolor=colors.surface)
        self._words.update(
            bold=Style(bold=True),
            underline=Style(underline=True),
            reverse=Style(reverse=True),
            raised=raised,
            selected=raised if colors.surface != colors.background else Style(color=colors.text, reverse=True),
        )

    def style(self, words: str) -> Style:
        if words not in self._styles:
            self._styles[words] = Style.chain(self._base, *(self._words[word] for word in words.split()))
        return self._styles[words]

    def segments(self, line: Line) -> list[Segment]:
        return [Segment(text, self.style(style)) for text, style in line]


def textual_theme(theme: ThemeSpec) -> Theme:
    """The same colours for what Textual draws itself."""
    colors = {name: color if color[0] == "#" else f"ansi_{color}" for name, color in asdict(theme.colors).items()}
    ansi = any(color[0] != "#" for color in colors.values())
    ansi_theme = BUILTIN_THEMES["ansi-dark" if theme.dark else "ansi-light"]
    variables = ansi_theme.variables if ansi else {}
    return Theme(
        name=f"ebwatch-{colors['background'].lstrip('#')}-{colors['text'].lstrip('#')}",
        dark=theme.dark,
        ansi=ansi,
        variables={**variables, "muted": colors["muted"]},
        primary=colors["accent"],
        accent=colors["accent"],
        success=colors["good"],
        warning=colors["warning"],
        error=colors["bad"],
        foreground=colors["text"],
        background=colors["background"],
        surface=colors["surface"],
        panel=colors["surface"],
    )
