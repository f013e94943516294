"""All keys."""

from __future__ import annotations

from collections.abc import Iterable

from ebwatch.tui.commands import ACTIONS, VIEWS
from ebwatch.tui.toolkit.lines import Line, Span, wrap
from ebwatch.tui.views.listing import Listing, Row, numbered, section
from ebwatch.tui.widgets.key_hints import Hint

_MOVING = (
    ("↑ ↓  k j", "move the cursor, or select a build"),
    ("PgUp PgDn", "by a page; also Ctrl-B Ctrl-F, Ctrl-U Ctrl-D"),
    ("Home End G", "first, last; g is also first where it is not gdb"),
    ("Enter ← →", "open, fold, unfold"),
    ("Tab  Esc", "next view, back"),
    (":  Ctrl-P", "the command palette, with the themes"),
)
_LOG = (
    ("/  n N", "search, next and previous match"),
    ("] [", "next and previous failure"),
    ("f  Space", "follow or pause"),
    ("g G", "start, end"),
    ("Tab  Esc", "other log, back"),
)


class Help(Listing[None]):
    """The keys, in sections."""

    HEADING = "Help"
    HINTS = (Hint("↑↓", "scroll"),)

    def rows(self, data: None, width: int) -> list[Row]:
        def table(keys: Iterable[tuple[str, str]]) -> list[Line]:
            return [row for key, text in keys for row in wrap(text, width, "text", Span(f"{key:12}", "bold"))]

        lines = [
            *section("Views", table((one.key, f"{one.title}: {one.help}") for one in VIEWS)),
            *section("Actions", table((one.key, f"{one.title}: {one.help}") for one in ACTIONS)),
            *section("Moving", table(_MOVING)),
            *section("In the log", table(_LOG)),
        ]
        return numbered(lines[:-1])
