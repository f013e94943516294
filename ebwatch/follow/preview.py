"""The end of a large log, read first, so that there is something true to show while the rest is counted."""

from __future__ import annotations

from ebwatch.follow.tail import FileTail
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.rules import Rules

WORTH_IT = 4 << 20  # bytes that are yet to be read
_LENGTH = 64 << 10


def parse_end(tail: FileTail, rules: Rules) -> LogParser | None:
    if type(tail) is not FileTail or tail.size - tail.offset < WORTH_IT:  # packed logs have no end to go to
        return None
    parser = LogParser(rules)
    parser.feed(FileTail(tail.path, tail.size - _LENGTH).read(_LENGTH).partition(b"\n")[2])
    return parser
