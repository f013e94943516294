"""Show any part of a log of any size, and search it, without loading it."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Callable

from ebwatch.base import acting_user
from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe
from ebwatch.follow.log_state import LogText
from ebwatch.interface import LogLine, LogPage, LogRequest

_LONGEST_LINE = 1 << 20  # a longer one is shown as several
_SHOWN_BYTES = 4000
_BLOCK = 4096
_SEARCH_CHUNK = 1 << 20
_FAILURE_WORDS = (b"FAIL", b"ERROR", b"rror: ", b"failed!", b"***", b"Segmentation")
_FAILURE = lazy_regex(
    rb"(?:^|[ \]m])(?<!\bX)(?:FAIL|FAILED|ERROR)(?:$|[\s:\x1b])|\d: (?:fatal )?error: |\S failed!|Fatal Python error: "
    rb"|\*\*\*(?:Failed|Exception|Timeout|Not Run| \[)|Segmentation fault"
)


def read_page(logs: Sequence[LogText], request: LogRequest, search_seconds: float = 0.2) -> LogPage:
    """May block, as any read can. A search that takes longer than `search_seconds` says where to go on."""
    log = next((one for one in logs if one.name == request.log), logs[0] if logs else None)
    if log is None:
        return LogPage(problem="No log of this build can be read.")
    page = LogPage(tuple(one.name for one in logs), log.name, problem=log.remark)
    with acting_user.acting_as(log.owner):
        try:
            return _Pager(log, search_seconds).fill(page, request)
        except OSError as error:
            return replace(page, problem=safe(f"Cannot read {log.path}: {acting_user.reason(error)}."))


class _Pager:
    """The file, and after it what was recovered from memory. The file is open only during a read."""

    def __init__(self, log: LogText, search_seconds: float) -> None:
        self._log, self._search_seconds = log, search_seconds
        self._memory = b"".join(log.pieces)[-log.withheld :] if log.withheld else b""
        in_file = log.in_file
        if in_file is None:
            in_file = max(0, os.stat(log.path or "").st_size - log.start)
        self._size = in_file + log.withheld
        self._memory_start = self._size - len(self._memory)
        # If there is a gap between the file and what was kept from memory, only the part after the gap is shown.
        self._first = self._memory_start if self._memory_start > in_file else 0

    def fill(self, page: LogPage, request: LogRequest) -> LogPage:
        last_top = self._back(self._size, request.rows)
        top = last_top if request.top is None else max(self._first, min(request.top, self._size))
        if request.find or request.find_failure:
            found, resume = self._search(top, request)
            page = replace(page, found=found, resume=resume)
            top = top if found is None else self._back(found, request.rows // 3)
        for _ in range(request.move):
            if top < last_top:
                top = self._line_end(top)
        top = min(self._back(top, -request.move), last_top)
        if self._first and top == self._first:
            page = replace(page, problem="Earlier output is still in eb's memory alone; ebwatch keeps only the end.")
        return replace(page, size=self._size, lines=tuple(self._lines(top, request.rows)), at_end=top == last_top)

    def _lines(self, start: int, count: int) -> Iterator[LogLine]:
        while count > 0 and start < self._size:
            end = self._line_end(start)
            text = self._read(start, min(end, start + _SHOWN_BYTES)).replace(b"\0", b"").decode("utf-8-sig", "replace")
            last_state = text.rstrip("\r\n").rpartition("\r")[2]  # of a progress bar
            yield LogLine(start, safe(last_state, _SHOWN_BYTES), self._log.is_recovered and end > self._memory_start)
            start, count = end, count - 1

    def _read(self, start: int, end: int) -> bytes:
        data = b""
        if start < min(end, self._memory_start):
            descriptor = os.open(self._log.path or "", os.O_RDONLY | os.O_NONBLOCK)
            try:
                data = os.pread(descriptor, min(end, self._memory_start) - start, self._log.start + start)
            finally:
                os.close(descriptor)
        return data + self._memory[max(0, start - self._memory_start) : max(0, end - self._memory_start)]

    def _line_end(self, start: int) -> int:
        for length in (_BLOCK, _LONGEST_LINE):
            if (at := self._read(start, start + length).find(b"\n")) >= 0:
                return start + at + 1
        return min(self._size, start + _LONGEST_LINE)

    def _back(self, position: int, lines: int) -> int:
        for _ in range(lines):
            for length in (_BLOCK, _LONGEST_LINE):
                start = max(self._first, position - length)
                if (at := self._read(start, position - 1).rfind(b"\n")) >= 0 or start == self._first:
                    break
            position = start + at + 1
        return position

    def _search(self, top: int, request: LogRequest) -> tuple[int | None, int | None]:
        """The line that was found, or else where to go on from."""
        wanted = (request.find or "").encode("utf-8", "replace")
        deadline = time.monotonic() + self._search_seconds
        for start, end in self._chunks_before(top) if request.backwards else self._chunks_after(top):
            if (found := _search_chunk(self._read(start, end), wanted, request.backwards)) is not None:
                return start + found, None
            if time.monotonic() > deadline:
                return None, start if request.backwards else self._back(end, 1)
        return None, None

    def _chunks_before(self, top: int) -> Iterator[tuple[int, int]]:
        end = top
        while end > self._first:
            start = self._back(max(self._first, end - _SEARCH_CHUNK), 1)
            yield start, end
            end = start

    def _chunks_after(self, top: int) -> Iterator[tuple[int, int]]:
        start = self._line_end(top)
        while start < self._size:
            end = self._line_end(min(self._size, start + _SEARCH_CHUNK))
            yield start, end
            start = end


def _search_chunk(chunk: bytes, wanted: bytes, backwards: bool) -> int | None:
    """The start of the nearest line that holds `wanted`. If that is empty, a failure is looked for."""
    if wanted:
        ignores_case = wanted == wanted.lower()
        return _find_line(chunk.lower() if ignores_case else chunk, wanted, bool, backwards)
    starts = (_find_line(chunk, word, _FAILURE.search, backwards) for word in _FAILURE_WORDS)
    nearest = max if backwards else min
    return nearest((start for start in starts if start is not None), default=None)


def _find_line(chunk: bytes, word: bytes, confirm: Callable[[bytes], object], backwards: bool) -> int | None:
    find = chunk.rfind if backwards else chunk.find
    low, high = 0, len(chunk)
    while (at := find(word, low, high)) >= 0:
        start, end = chunk.rfind(b"\n", 0, at) + 1, chunk.find(b"\n", at)
        if end < 0:
            end = len(chunk)
        if confirm(chunk[start:end]):
            return start
        if backwards:
            high = start
        else:
            low = end
    return None
