"""Sentences of advice that several modules share."""

from __future__ import annotations

END_PROCESS = "End that process to let the build go on; rerun the test alone, or exclude it."
END_TEST = "End the test with all its processes (x in the dashboard); rerun the test alone, or exclude it."
RUN_ALONE = "To run it alone: "
LEAVE_OUT = "To leave out the whole suite, end the easyconfig with: "


def is_for_pasting(line: str) -> bool:
    """Such advice is never shortened, because a part of a command does something else."""
    return line.startswith((RUN_ALONE, LEAVE_OUT))
