"""One text as it grows: its parser, and a count of the times that it showed progress."""

from __future__ import annotations

import time

from ebwatch.follow.tail import FileTail
from ebwatch.parsers.lines import PIECE
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.repetition import LINES_COMPARED, Novelty, RepeatDetector
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.session import Session

CHUNK = 1 << 16
_QUICK_SECONDS = 0.02


class ParsedOutput:
    """A parser, and a `progress_count` that rises when its text does more than repeat itself."""

    def __init__(self, rules: Rules, suite: str | None = None, earlier: Session | None = None) -> None:
        self._rules, self._suite = rules, suite
        self._repeats = RepeatDetector()
        self.progress_count = 0
        self.weak_progress_count = 0  # rises with dots, and with lines that differ only in numbers
        self._chunk = CHUNK
        self.restart(earlier)

    def restart(self, earlier: Session | None = None) -> None:
        self.parser = LogParser(self._rules, self._suite, earlier=earlier)
        self._counted_size = self._advances = self._restarts = 0
        self._counted_lines: list[str] = []
        self._counted_unfinished = ""

    def count_progress(self) -> None:
        """Call this after feeding the parser. Progress is a new test, suite, target or step, or new kinds of lines."""
        parser = self.parser
        if parser.size == self._counted_size:
            return
        advances = parser.findings().advances + parser.session.advances
        unfinished = parser.unfinished
        lines = parser.tail(LINES_COMPARED + 1)[:-1] if unfinished else parser.tail(LINES_COMPARED)
        if advances != self._advances:
            self._repeats.forget()
            novelty = Novelty.NEW
        else:
            added = _added(self._counted_lines, lines)
            if not added and unfinished == self._counted_unfinished:
                added = lines[-1:]  # the text has grown, so all its last lines must be alike
            novelty = self._repeats.judge(added, unfinished)
        if novelty == Novelty.NEW:
            self.progress_count += 1
        elif novelty == Novelty.WEAK:
            self.weak_progress_count += 1
        self._counted_lines, self._counted_unfinished = lines, unfinished
        self._counted_size, self._advances = parser.size, advances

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
            self._chunk = min(2 * self._chunk, PIECE) if time.monotonic() - began < _QUICK_SECONDS else CHUNK
            if not data or tail.at_end or time.monotonic() >= deadline:
                break
        self.count_progress()


def _added(earlier: list[str], later: list[str]) -> list[str]:
    """Each list is the last lines of the same text. Returns those that are new in `later`."""
    for overlap in range(min(len(earlier), len(later)), 0, -1):
        if earlier[-overlap:] == later[:overlap]:
            return later[overlap:]
    return later
