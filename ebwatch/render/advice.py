"""The advice that holds something to paste. Cut short, that would do something else, so it is given whole or not."""

from __future__ import annotations

RUN_ALONE = "To run it alone: "
LEAVE_OUT = "To leave out the whole suite, end the easyconfig with: "


def is_for_pasting(line: str) -> bool:
    return line.startswith((RUN_ALONE, LEAVE_OUT))
