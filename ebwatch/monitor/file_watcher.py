"""Follow the files and directories of silent processes. It can block, so it runs in the background."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ebwatch.parsers.repetition import LINES_COMPARED, Novelty, RepeatDetector, is_like_a_retry
from ebwatch.samples import ProcessSample
from ebwatch.system import files
from ebwatch.system.files import FoundFile

_CLOCK_SLACK = 5.0
_TAIL_BYTES = 8192
_MOST_READ = 4  # files in one sample; a retry loop has a log or two
_MOST_FOLLOWED = 16
_REMEMBERED = 4000
_FIRST_LINES = 2  # that are judged of a log that was not seen to grow


class FileChanges(NamedTuple):
    """What has been seen so far."""

    newest_file: float | None = None
    newest_directory: float | None = None
    retry_logs: frozenset[str] = frozenset()
    retry_bytes: int = 0  # that were added to those


@dataclass
class _WrittenFile:
    """A file that may be a log."""

    size: int = 0
    modified: float = 0.0
    repeats: RepeatDetector = field(default_factory=RepeatDetector)


class FileWatcher:
    """A file that changes is a sign of work, unless it is a log that says the same again and again."""

    def __init__(self) -> None:
        self._written: dict[tuple[int, int], _WrittenFile] = {}
        self._retry_logs: dict[tuple[int, int], str] = {}
        self._retry_bytes = 0
        self._directories: dict[tuple[int, int], tuple[float, int | None]] = {}  # its time, and its fewest entries

    def read(
        self, processes: Sequence[ProcessSample], output_files: Collection[str], nearby: bool, temporary: str | None
    ) -> FileChanges:
        latest = time.time() + _CLOCK_SLACK  # a file from the future would always look new
        opened = [one for one in files.held_open(processes, output_files) if one.status.st_mtime <= latest]
        near = list(files.nearby(processes, output_files, temporary)) if nearby else []
        contents = {one.identity: one for one in (*near, *opened) if one.has_content and one.status.st_mtime <= latest}
        newest_first = sorted(contents.values(), key=lambda one: -one.status.st_mtime)
        for file in newest_first[:_MOST_READ]:
            self._read_new(file)
        changed = (one.status.st_mtime for one in newest_first if one.identity not in self._retry_logs)
        directories = [one for one in opened if one.is_directory]
        directories += [one for one in near if one.is_directory and self._has_shrunk(one)]
        return FileChanges(
            next(changed, None),
            max((one.status.st_mtime for one in directories), default=None),
            frozenset(self._retry_logs.values()),
            self._retry_bytes,
        )

    def _read_new(self, file: FoundFile) -> None:
        known, size = self._written.pop(file.identity, None) or _WrittenFile(), file.status.st_size
        self._written[file.identity] = known
        if len(self._written) > _MOST_FOLLOWED:
            oldest = next(iter(self._written))
            del self._written[oldest]
            self._retry_logs.pop(oldest, None)
        if (known.size, known.modified) == (size, file.status.st_mtime):
            return
        added = size - known.size if size > known.size else size  # or it was written anew
        if _only_retries(known, files.read_end(file, _TAIL_BYTES), added):
            self._retry_logs[file.identity] = file.name
            self._retry_bytes += added if known.size else 0
        else:
            self._retry_logs.pop(file.identity, None)
        known.size, known.modified = size, file.status.st_mtime

    def _has_shrunk(self, directory: FoundFile) -> bool:
        """A loop that makes a file and removes it changes the directory too, but never empties it further."""
        if len(self._directories) > _REMEMBERED:
            self._directories.clear()
        modified, fewest = self._directories.setdefault(directory.identity, (directory.status.st_mtime, None))
        if modified == directory.status.st_mtime or (count := files.count_entries(directory)) is None:
            return False
        is_fewest = fewest is None or count < fewest
        self._directories[directory.identity] = directory.status.st_mtime, count if is_fewest else fewest
        return fewest is not None and is_fewest


def _only_retries(known: _WrittenFile, tail: bytes, added: int) -> bool:
    if not tail or b"\0" in tail:
        return False
    lines = tail.decode("utf-8", "replace").splitlines()
    if known.size:
        new = lines[-len(tail[-added:].splitlines()) :]
    else:
        new = lines[-_FIRST_LINES:]
        known.repeats.judge(lines[:-_FIRST_LINES])
    return known.repeats.judge(new) == Novelty.REPEATED and any(map(is_like_a_retry, lines[-LINES_COMPARED:]))
