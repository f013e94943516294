"""Writing to a stdout or stderr that may have gone, or may not take Unicode."""

from __future__ import annotations

import os
import select
import sys
from typing import TextIO

from ebwatch.base import own_lines
from ebwatch.base.sanitize import printable


def write_bytes(data: bytes, descriptor: int) -> bool:
    """Returns whether anyone is still there to read it."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:  # another program that shares the stream has made it non-blocking
            select.select([], [descriptor], [])
        except OSError:
            return False
    return True


def _write_line(text: str, stream: TextIO | None) -> bool:
    """Returns whether anyone is still there to read it."""
    if stream is None:
        return False
    try:
        line = f"{text}\n".encode(stream.encoding or "ascii", "replace")
        with own_lines.printing(line, stream.fileno()):
            return write_bytes(line, stream.fileno())
    except (OSError, ValueError):
        return False


def print_line(text: str) -> bool:
    return _write_line(text, sys.__stdout__)


def print_error(text: str) -> None:
    _write_line(f"ebwatch: {printable(text)}", sys.__stderr__)


def is_terminal() -> bool:
    return os.isatty(0) and os.isatty(1) and os.environ.get("TERM") != "dumb"
