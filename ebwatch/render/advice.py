"""Advice that holds a command to paste. It is never shortened, because a part of a command does something else."""

from __future__ import annotations

RUN_ALONE = "To run it alone: "
LEAVE_OUT = "To leave out the whole suite, end the easyconfig with: "


def is_for_pasting(line: str) -> bool:
    return line.startswith((RUN_ALONE, LEAVE_OUT))
