"""Read a stored JSON file that may be damaged, huge, or no regular file."""

from __future__ import annotations

import json
import os
from typing import Any

# What reading such a file, or using its content, can raise.
UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def read_json(path: str, most_bytes: int) -> Any:
    """A FIFO in the file's place does not block."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        return json.loads(file.read(most_bytes))
