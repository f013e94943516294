"""The files that EasyBuild keeps in its temporary directory and installs at the end, by their names."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import stat
from typing import NamedTuple

from ebwatch.base.regex import lazy_regex

MAIN_LOG = lazy_regex(r"easybuild-[A-Za-z0-9_]{6,8}\.log$")
COMMAND_LOG = lazy_regex(r"easybuild-run_cmd(?:_qa)?-.*\.log$")
ANY_LOG = lazy_regex(r"easybuild-.*\.log$")
_INSTALLED_LOG = lazy_regex(r"\A.*\.log(?:\.gz|\.bz2|\.xz)?$")
_HEADER_LIMIT = 1 << 16
_MOST_EMPTY_LINES = 200  # within the text of one command


class LogFile(NamedTuple):
    """A log in a listing. These sort by age."""

    modified: float
    path: str
    size: int

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


def list_logs(directory: str, pattern: re.Pattern[str] = ANY_LOG) -> list[LogFile]:
    """Oldest first."""
    logs = []
    with contextlib.suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if pattern.match(entry.name) and (status := file_status(entry.path)):
                    logs.append(LogFile(status.st_mtime, entry.path, status.st_size))
    return sorted(logs)


def file_status(path: str) -> os.stat_result | None:
    """Of a regular file. A link that may not be followed counts too, so that reading it says what is wrong."""
    with contextlib.suppress(OSError, ValueError):
        try:
            status = os.stat(path)
        except PermissionError:
            return os.lstat(path)
        return status if stat.S_ISREG(status.st_mode) else None
    return None


def installed_log(install_directory: str, since: float) -> str | None:
    logs = list_logs(os.path.join(install_directory, "easybuild"), _INSTALLED_LOG)
    return logs[-1].path if logs and logs[-1].modified >= since else None


def head(path: str, limit: int = _HEADER_LIMIT) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError:
        return b""


def is_script_of(path: str, command: str) -> bool:
    """Whether a 5.x `cmd.sh` is that of this command."""
    quoted = shlex.quote(command.strip())[: _HEADER_LIMIT // 4]
    return " ".join(quoted.split()) in " ".join(head(path).decode("utf-8", "replace").split())


def has_unfinished_command(directory: str) -> bool:
    """5.x makes a folder for each command before it starts, and puts `out.txt` there when it has ended."""
    with contextlib.suppress(OSError), os.scandir(os.path.join(directory, "run-shell-cmd-output")) as entries:
        return any(not os.path.exists(os.path.join(entry.path, "out.txt")) for entry in entries)
    return False


def output_start(path: str, command: str) -> int | None:
    """Where the output begins in a 4.x command log, if its header names that command."""
    text, words, end = head(path), command.split(), 0
    if not text.startswith(b"# output for "):
        return None
    for _ in range(_MOST_EMPTY_LINES):  # an empty line ends the header, but the command may hold some too
        if (end := text.find(b"\n\n", end + 1)) < 0:
            break
        if text[:end].partition(b": ")[2].decode("utf-8", "replace").split() == words:
            return end + 2
    return None
