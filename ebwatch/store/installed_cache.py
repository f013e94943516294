"""What was read from the installed logs of one software directory, so that each is read only once."""

from __future__ import annotations

import contextlib
import json
import os
from typing import NamedTuple

from ebwatch.base.storage import prune, state_directory, state_path, write_atomically
from ebwatch.store.json_file import UNREADABLE, read_json

FORMAT_VERSION = 1
_MAX_DIRECTORIES = 50
_MAX_BYTES = 64 << 20


class Summary(NamedTuple):
    """One installed log. The times are as eb wrote them, and what is not known is empty or 0."""

    size: int
    modified: float
    name: str = ""
    started: str = ""
    ended: str = ""
    host: str = ""
    cores: int = 0


_TYPES = [int, float, str, str, str, str, int]


def load(software_directory: str) -> dict[str, Summary]:
    """By the log's path. Whatever is damaged, or of another format, is passed over."""
    try:
        document = read_json(state_path("installed", _file_name(software_directory)), _MAX_BYTES)
        rows = document["logs"] if document["format"] == FORMAT_VERSION else {}
        return {log: Summary(*row) for log, row in rows.items() if list(map(type, row)) == _TYPES}
    except UNREADABLE:
        return {}


def save(software_directory: str, summaries: dict[str, Summary]) -> None:
    """A cache that cannot be written costs only time."""
    with contextlib.suppress(OSError):
        directory = state_directory("installed")
        text = json.dumps({"format": FORMAT_VERSION, "logs": summaries})
        write_atomically(os.path.join(directory, _file_name(software_directory)), text)
        prune(directory, _MAX_DIRECTORIES)


def _file_name(software_directory: str) -> str:
    import hashlib  # only now, since it loads OpenSSL

    return f"{hashlib.sha256(os.fsencode(software_directory)).hexdigest()[:32]}.json"
