"""A list of lines, of which one is chosen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from rich.segment import Segment, Segments
from textual.geometry import Region
from textual.widgets import OptionList

from ebwatch.tui.toolkit.lines import Line, fit, with_cursor
from ebwatch.tui.toolkit.palette import Palette


class ChoiceList(OptionList, can_focus=False):
    """An OptionList of lines, whose highlighted one has a cursor, so that it shows without colour too."""

    DEFAULT_CSS = """
    ChoiceList {
        position: absolute;
        scrollbar-size-vertical: 0;
        background: $background;
    }
    """

    _skips_repaint = False

    def __init__(self, palette: Palette) -> None:
        super().__init__(compact=True)
        self._palette = palette
        self._choices: Sequence[Line] = ()
        self._choice_width = 0
        self._cursor_at: int | None = None

    def show(self, choices: Sequence[Line], width: int) -> None:
        """New choices put the cursor on the first."""
        if (choices, width) != (self._choices, self._choice_width):
            self._choices, self._choice_width, self._cursor_at = choices, width, None
            self.set_options(self._prompt(index) for index in range(len(choices)))
            self.action_first()

    def move_cursor(self, step: Literal[-1, 1]) -> None:
        """Repaint only the two rows that change. OptionList repaints all, which takes seven times the bytes."""
        before, top = self.highlighted, self.scroll_y
        self._skips_repaint = True
        if step > 0:
            self.action_cursor_down()
        else:
            self.action_cursor_up()
        self._skips_repaint = False
        if self.scroll_y != top:
            self.refresh()
        elif before is not None and self.highlighted is not None:
            self.refresh_line(before)
            self.refresh_line(self.highlighted)

    def refresh(self, *regions: Region, **options: Any) -> ChoiceList:
        if self._skips_repaint:
            options["repaint"] = False
        return super().refresh(*regions, **options)

    def watch_highlighted(self, highlighted: int | None) -> None:
        super().watch_highlighted(highlighted)
        before, self._cursor_at = self._cursor_at, highlighted
        for index in (before, highlighted):
            if index is not None:
                self.replace_option_prompt_at_index(index, self._prompt(index))

    def _prompt(self, index: int) -> Segments:
        line = fit(with_cursor(self._choices[index], index == self._cursor_at), self._choice_width)
        return Segments([*self._palette.segments(line), Segment.line()])
