"""Turn bytes, cut anywhere, into clean lines."""

from __future__ import annotations

import codecs
from collections.abc import Iterator

from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import ESCAPE_SEQUENCE

# A longer line keeps its start, where the name is, and its end, where the verdict is.
LINE_HEAD = 48 * 1024
LINE_TAIL = 16 * 1024
MAX_LINE = LINE_HEAD + LINE_TAIL
# EasyBuild logs its whole plan in one line, with about a kilobyte for each package.
_PLAN, _MAX_PLAN = b" Dependency resolution complete, building as follows: ", 8 << 20
PIECE = 3 * MAX_LINE  # large enough to spread the cost of a piece, and small enough for the processor's cache
# Python gives back the unused end of a decoded text. glibc keeps such an end if it is under a kilobyte, and the space
# around it is then lost to large texts: 50 MB in all, on a compiler's log. This padding makes each end larger.
_LARGE, _PADDING = 16 * 1024, "\u2026" * 300

_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_STAMP = rf"(?:\d{{4}}-\d\d-\d\d[T ]|(?:[A-Z][a-z]{{2}} ){{1,2}}[ \d]\d )?{_TIME}(?:Z|[+-]\d\d:?\d\d)?"
_RANK = r"\[\d+,\d+\](?:<std(?:out|err)>:| <std(?:out|err)>: )|\[(?:rank)?\d{1,6}\]:?(?: |$)| {0,4}\d{1,6}:(?: |$)"
_PREFIX = lazy_regex(rf"(?:(?:{_STAMP}:?|\[{_STAMP}\]:?|\d{{10}}\.\d{{3,9}})(?:[ \t]|$)|{_RANK}){{1,3}}")
PREFIX_STARTS = frozenset("0123456789[ JFMASONDTW")


def strip_prefix(line: str) -> str:
    """Remove the timestamp or MPI rank that a CI system, `ts`, `srun -l` or `mpirun` put before a line."""
    found = _PREFIX.match(line)
    return line[found.end() :] if found else line


def strip_padding(line: str) -> str:
    """Remove the spaces that a copy from a terminal ends in. A begun test or command ends in one of its own."""
    text = line.rstrip(" ")
    is_open = text.endswith(" ...") or " running cmd: " in text or ("::" in text and _is_node(text))
    return f"{text} " if is_open else text


def _is_node(text: str) -> bool:
    head, bracket, _ = text.partition("[")
    return " " not in head and (not bracket or (text.endswith("]") and not text.endswith("%]")))


def _decode(data: bytes) -> str:
    if len(data) < _LARGE or data.isascii():
        text = data.decode("utf-8", "replace")
    else:
        text = (data + _PADDING.encode()).decode("utf-8", "replace")[: -len(_PADDING)]
    if "\ufeff" in text:  # files that were joined have byte order marks in the middle too
        text = text.replace("\ufeff", "")
    return ESCAPE_SEQUENCE.sub("", text) if "\x1b" in text else text


def _clip(line: bytes) -> bytes:
    if len(line) <= MAX_LINE:
        return line
    if line.find(_PLAN, 0, 200) >= 0:
        return line[:_MAX_PLAN]
    return line[:LINE_HEAD] + line[-LINE_TAIL:]


def pieces(data: bytes) -> Iterator[bytes]:
    """Cut data so that only a piece's first line can be too long, and at the end of a line where possible."""
    start, step = 0, MAX_LINE // 2
    while start < len(data):
        end = start + PIECE
        if end < len(data):
            end = data.rfind(b"\n", end - step, end) + 1 or end
        # A line that is too long covers one of these steps.
        if any(data.find(b"\n", at, at + step) < 0 for at in range(start, min(end, len(data)) - step + 1, step)):
            end = start + MAX_LINE
        yield data[start:end]
        start = end


class Transcoder:
    """Turns UTF-16, which PowerShell writes and a byte order mark announces, into UTF-8."""

    def __init__(self) -> None:
        self._start: bytes | None = b""  # until it is known whether there is a mark
        self._decoder: codecs.IncrementalDecoder | None = None

    def feed(self, data: bytes) -> bytes:
        if self._start is not None:
            data = self._start + data
            if data in (b"", b"\xff", b"\xfe"):
                self._start = data
                return b""
            self._start = None
            if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                self._decoder = codecs.getincrementaldecoder("utf-16")("replace")
        return self._decoder.decode(data).encode() if self._decoder else data


class LineAssembler:
    """Holds back the unfinished last line. A carriage return ends a line, so each state of a progress bar is one."""

    def __init__(self) -> None:
        self._unfinished = b""
        self._after_return = False

    @property
    def unfinished(self) -> str:
        # A character or escape sequence that is cut short is not text yet.
        return _decode(self._unfinished).rstrip("\ufffd").partition("\x1b")[0]

    def feed(self, data: bytes) -> str:
        """The lines that `data` completes, each with its newline. `data` is one of `pieces`."""
        if b"\0" in data:
            data = data.translate(None, b"\0")  # `replace` takes ten times as long over a run of them
        if not data:
            return ""
        if self._after_return and data.startswith(b"\n"):
            data = data[1:]
        self._after_return = data.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        first_end = data.find(b"\n")
        if first_end < 0:
            self._unfinished = _clip(self._unfinished + data)
            return ""
        last_end = data.rfind(b"\n") + 1
        begun, self._unfinished = self._unfinished, data[last_end:]
        if not begun:
            return _decode(data[:last_end])
        return _decode(_clip(begun + data[:first_end]) + memoryview(data)[first_end:last_end])
