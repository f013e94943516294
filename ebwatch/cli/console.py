"""Writing to a stdout or stderr that may have gone, or may not take Unicode."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from ebwatch.text import printable


def write(text: str, stream: TextIO | None) -> bool:
    """Returns whether anyone is still there to read it."""
    try:
        if stream is None:
            return False
        data = memoryview(f"{text}\n".encode(stream.encoding or "ascii", "replace"))
        while data:
            data = data[os.write(stream.fileno(), data) :]
    except (OSError, ValueError):
        return False
    return True


def say(text: str) -> bool:
    return write(text, sys.__stdout__)


def complain(text: str) -> None:
    write(f"ebwatch: {printable(text)}", sys.__stderr__)


def is_terminal() -> bool:
    return os.isatty(0) and os.isatty(1) and os.environ.get("TERM") != "dumb"
