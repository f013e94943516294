"""One text as it grows: its parser, and a count of the times that it showed progress."""

from __future__ import annotations

import time

from ebwatch.follow.tail import FileTail
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.repetition import LINES_COMPARED, RepeatDetector
from ebwatch.parsers.rules import Rules

CHUNK = 1 << 16
_LARGEST_CHUNK = 1 << 20
_QUICK_SECONDS = 0.02


class ParsedOutput:
    def __init__(self, rules: Rules, suite: str | None = None) -> None:
        self._rules, self._suite = rules, suite
        self._novelty = RepeatDetector()
        self._marks = 0
        self._chunk = CHUNK
        self.restart()

    def restart(self) -> None:
        self.parser = LogParser(self._rules, self._suite)
        self._judged_size = self._advances = self._restarts = 0

    @property
    def progress_count(self) -> int:
        """Rises with progress: a new test, suite, target or step, or output that does not merely repeat."""
        parser = self.parser
        if parser.size != self._judged_size:
            self._judged_size = parser.size
            advances, earlier = parser.findings().advances + parser.session.advances, self._advances
            self._advances = advances
            if advances != earlier:
                self._novelty.forget()
                self._marks += 1
            else:
                lines, unfinished = parser.tail(LINES_COMPARED), parser.unfinished
                self._marks += self._novelty.is_new(lines[:-1] if unfinished else lines, unfinished)
        return self._marks

    def read_new(self, tail: FileTail, deadline: float) -> None:
        """Parse what is new in the file, or as much as there is time for."""
        while True:
            began = time.monotonic()
            data = tail.read(self._chunk)
            if tail.restarts != self._restarts:
                self.restart()
                self._restarts = tail.restarts
            self.parser.feed(data)
            # Large reads are cheaper, but one of very short lines would take so long as to count as blocked.
            self._chunk = min(2 * self._chunk, _LARGEST_CHUNK) if time.monotonic() - began < _QUICK_SECONDS else CHUNK
            if not data or tail.at_end or time.monotonic() >= deadline:
                return
