"""The end of a large log, read first, so that there is something true to show while the rest is counted."""

from __future__ import annotations

from ebwatch.follow.directory import file_status
from ebwatch.follow.tail import FileTail
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.rules import Rules

_LEAST_UNREAD = 4 << 20  # with fewer bytes left to read, the real end comes soon enough
_LENGTH = 64 << 10


def is_large(path: str) -> bool:
    status = file_status(path)
    return status is not None and status.st_size >= _LEAST_UNREAD


def parse_end(tail: FileTail, rules: Rules) -> LogParser | None:
    if not tail.is_seekable or tail.size - tail.offset < _LEAST_UNREAD:
        return None
    parser = LogParser(rules)
    parser.feed(FileTail(tail.path, tail.size - _LENGTH).read(_LENGTH).partition(b"\n")[2])
    return parser
