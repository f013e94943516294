"""Sum up a Python traceback in one line."""

from __future__ import annotations

import os

from ebwatch.base.regex import lazy_regex

HEADING = "Traceback (most recent call last):"
_FRAME = lazy_regex(r'  File "(.{1,1000})", line (\d{1,9}), in (\S{1,200})$')
_EXCEPTION = lazy_regex(r"[A-Za-z_][\w.]{0,200}(?:: |$)")


class TracebackReader:
    """Takes the lines after the heading. Of chained exceptions, the last one counts."""

    def __init__(self) -> None:
        self.summary: str | None = None
        self._place: str | None = None

    def line(self, line: str) -> None:
        if frame := _FRAME.match(line):
            self._place = f"{os.path.basename(frame[1])}, line {frame[2]}, in {frame[3]}"
        elif self._place is not None and _EXCEPTION.match(line):
            self.summary, self._place = f"EasyBuild crashed with {line[:1000]} ({self._place})", None
