"""The output of one command as a single stream, joined from its log file and from eb's memory."""

from __future__ import annotations

import time
import zlib
from collections import deque
from typing import Callable

from ebwatch.follow.eb_memory.reader import EbMemoryReader
from ebwatch.follow.log_state import LogText
from ebwatch.follow.parsed_output import CHUNK, ParsedOutput
from ebwatch.follow.tail import FileTail
from ebwatch.parsers.session import Command

KEPT_BYTES = 4 << 20  # of the output that is in no file, for the evidence and the log view
_PIECE_BYTES = 16 << 10
_COUNTED_BYTES = 64 << 10  # only so much of a large piece is searched for lines
_STILL_LIVE_SECONDS = 10.0  # a read that misses, because output is arriving just then, does not make the text stale


class CommandOutput:
    """Gives the parser each byte once, from whichever source has it first."""

    def __init__(self, command: Command, text: ParsedOutput, output_file: str | None = None) -> None:
        self.command = command
        self._output_file = output_file  # where the log leaves a choice of several
        self.text = text
        self.memory: EbMemoryReader | None = None
        self.file: FileTail | None = None
        self.position = 0  # how much of the output the parser has had
        self.behind = False  # there is more to read right now
        self._from_file = 0  # how much of that has been seen in the file
        self._checksum = self._file_checksum = 0  # of the output up to each of these two positions
        self._withheld: deque[bytes] = deque()
        self._withheld_size = 0
        self._complete_at = float("-inf")

    @property
    def output_file(self) -> str | None:
        return self._output_file or self.command.output_file

    @property
    def exact(self) -> bool:
        """Whether the parser has the output up to its last byte."""
        return time.monotonic() - self._complete_at < _STILL_LIVE_SECONDS

    @property
    def _not_in_file(self) -> int:
        return self.position - self._from_file

    def withheld(self) -> bytes:
        """The end of the output that is in no file."""
        return b"".join(self._withheld)[-self._not_in_file :] if self._not_in_file else b""

    def as_log(self, name: str) -> LogText:
        path, start = (self.file.path, self.file.start) if self.file else (None, 0)
        return LogText(name, path, start, self._from_file, tuple(self._withheld), self._not_in_file)

    def withheld_lines(self, most: int) -> int:
        remaining, lines = self._not_in_file, 0
        for piece in reversed(self._withheld):
            if remaining <= 0 or lines >= most:
                break
            lines += piece.count(b"\n", max(0, len(piece) - min(remaining, _COUNTED_BYTES)))
            remaining -= len(piece)
        if self._not_in_file and self.text.parser.unfinished:
            lines += 1
        return min(most, lines)

    def read_new(self, deadline: float, still_running: Callable[[], bool]) -> None:
        """`still_running` confirms, after a read of eb's memory, that eb had not gone on to another command."""
        self._read_new(deadline, still_running)
        self.text.count_progress()

    def _read_new(self, deadline: float, still_running: Callable[[], bool]) -> None:
        self.behind = False
        while self.file is not None and (data := self.file.read(CHUNK)):
            self._take_from_file(data)
            if time.monotonic() >= deadline:
                self.behind = not self.file.at_end
                return
        if self.file is not None and self.output_file and 0 < self._from_file < self.position:
            self._check_shorter_file()
        while self.memory is not None and (recovered := self.memory.read(self.position)) and still_running():
            self._feed(recovered.data)
            self._keep(recovered.data)
            if recovered.complete:
                self._complete_at = time.monotonic()
            if recovered.complete or not recovered.data:
                return
            if time.monotonic() >= deadline:
                self.behind = True
                return

    def _feed(self, data: bytes) -> None:
        self.position += len(data)
        self._checksum = zlib.crc32(data, self._checksum)
        self.text.parser.feed(data)

    def _keep(self, data: bytes) -> None:
        self._withheld_size += len(data)
        if self._withheld and len(self._withheld[-1]) < _PIECE_BYTES:
            self._withheld[-1] += data
        elif data:
            self._withheld.append(data)
        wanted = min(KEPT_BYTES, self._not_in_file)
        while self._withheld and self._withheld_size - len(self._withheld[0]) >= wanted:
            self._withheld_size -= len(self._withheld.popleft())

    def _take_from_file(self, data: bytes) -> None:
        known = data[: self._not_in_file]
        self._file_checksum = zlib.crc32(known, self._file_checksum)
        self._from_file += len(known)
        if self._from_file < self.position:
            return
        if self._file_checksum != self._checksum:
            self._start_again()
            return
        self._feed(data[len(known) :])
        self._from_file, self._file_checksum = self.position, self._checksum

    def _check_shorter_file(self) -> None:
        assert self.file is not None
        if self.file.modified is not None and time.time() - self.file.modified > 1:  # 5.x writes it in one go
            self._start_again()

    def _start_again(self) -> None:
        """The file differs from what was in memory, since eb drops bytes that it cannot decode. Use the file."""
        assert self.file is not None
        self.text.restart()
        self.file.rewind()
        self.position = self._from_file = self._checksum = self._file_checksum = 0
        self.memory, self.behind = None, True
        self._withheld.clear()
        self._withheld_size = 0
