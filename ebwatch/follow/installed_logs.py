"""Find the logs that eb has installed, and read when each build began and ended. Any call here may block."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator

from ebwatch.base.acting_user import acting_as
from ebwatch.base.errors import UsageError
from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe
from ebwatch.base.units import iso_time
from ebwatch.follow.compressed import open_log
from ebwatch.follow.directory import LogFile, list_logs
from ebwatch.follow.owner import reader_of
from ebwatch.follow.tail import FileTail
from ebwatch.model import Package
from ebwatch.outlook.estimate import Record
from ebwatch.parsers import easybuild_wording as wording
from ebwatch.store import installed_cache
from ebwatch.store.installed_cache import Summary

_LOG = lazy_regex(r"\Aeasybuild-.{0,255}\.log(?:\.gz|\.bz2|\.xz)?$")
_TIME_IN_NAME = lazy_regex(r"-(\d{4})(\d\d)(\d\d)\.(\d\d)(\d\d)(\d\d)\.log")
_MESSAGE = lazy_regex(r" INFO ((?:This is EasyBuild|building and installing|Setting parallelism|Skipping|Stopping).*)")
_CLOSING = lazy_regex(rb"== (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d),\d+ \S+ INFO (?:Closing log for|COMPLETED: )")
_START_BYTES, _END_BYTES, _MOST_UNPACKED = 1 << 20, 1 << 14, 16 << 20
_DEEPEST = 8  # in a hierarchical tree
_SIGNS_OF_AN_INSTALLATION = frozenset(("easybuild", "bin", "lib", "lib64", "include", "share"))


class InstalledLogs:
    """Those below one software directory."""

    def __init__(self, software_directory: str) -> None:
        self._directory = os.path.abspath(software_directory)
        with acting_as(None):
            self._summaries = installed_cache.load(self._directory)
        self._has_changed = False

    def all(self) -> Iterator[Record]:
        logs = list(_logs_below(self._directory, depth=0))
        for deleted in self._summaries.keys() - {log.path for log in logs}:
            del self._summaries[deleted]
            self._has_changed = True
        return self._records(logs)

    def of_software(self, easyconfig: str) -> Iterator[Record]:
        """Of this very version first, then the newest first. Each is read only when it is asked for."""
        software, _, version = "/".join(easyconfig.split("/")[-2:]).partition("/")
        logs = _logs_below(os.path.join(self._directory, software), depth=1)
        return self._records(sorted(logs, key=lambda log: (version_of_log(log.path) == version, log), reverse=True))

    def save(self) -> None:
        if self._has_changed:
            with acting_as(None):
                installed_cache.save(self._directory, self._summaries)

    def _records(self, logs: Iterable[LogFile]) -> Iterator[Record]:
        for log in logs:
            summary = self._summaries.get(log.path)
            if summary is None or (summary.size, summary.modified) != (log.size, log.modified):
                try:
                    with acting_as(reader_of(log.path)):
                        summary = self._summaries[log.path] = _summarise(log)
                except (OSError, UsageError):
                    continue
                self._has_changed = True
            if record := _record(summary, log.path):
                yield record


def version_of_log(path: str) -> str:
    """An installed log lies in SOFTWARE/VERSION/easybuild."""
    return path.split("/")[-3]


def _logs_below(directory: str, depth: int) -> Iterator[LogFile]:
    if logs := list_logs(os.path.join(directory, "easybuild"), _LOG):
        yield from logs
        return
    names = []
    with contextlib.suppress(OSError, ValueError), os.scandir(directory) as entries:
        # Below the top, a link is only another name for a version that is listed too.
        names = [one.name for one in entries if one.name[0] != "." and one.is_dir(follow_symlinks=depth == 0)]
    if depth < 2 or (depth < _DEEPEST and _SIGNS_OF_AN_INSTALLATION.isdisjoint(names)):
        for name in names:
            yield from _logs_below(os.path.join(directory, name), depth + 1)


def _record(summary: Summary, path: str) -> Record | None:
    """eb installs a log only after a success."""
    started, ended = wording.record_time(summary.started), wording.record_time(summary.ended)
    if not summary.name or started is None:
        return None
    package = Package(
        summary.name,
        "succeeded",
        started=iso_time(started),
        seconds=None if ended is None or ended < started else ended - started,
        cores=summary.cores or None,
        host=summary.host or None,
        log=safe(path, 4096),
    )
    return Record(summary.name, started, True, (), {}, package)


def _summarise(log: LogFile) -> Summary:
    """It has no name if the log is not that of a whole build."""
    start, ended = _read_ends(log)
    text = start.decode("utf-8", "replace")
    said: dict[str, str] = {}
    for line in _MESSAGE.findall(text):
        if (found := wording.MESSAGE.match(line)) and found.lastindex:
            said.setdefault(wording.MESSAGE_NAMES[found.lastindex - 1], found[found.lastindex])
    first = wording.RECORD.search(text)
    if first is None or "partial" in said or "stopping" in said:
        return Summary(log.size, log.modified)
    return Summary(
        size=log.size,
        modified=log.modified,
        name=safe(said.get("package") or "/".join(log.path.split("/")[-4:-2])),
        started=first[1],
        ended=ended,
        host=safe(said.get("version", "").rpartition(" ")[2]),
        cores=int(said.get("parallelism", 0)),
    )


def _read_ends(log: LogFile) -> tuple[bytes, str]:
    """The start of the log, and the time at which it was closed."""
    file = open_log(log.path)
    start = end = file.read(_START_BYTES)
    if not start and file.problem:
        raise OSError(file.problem)
    if file.is_static:  # it is packed, so its end is reached only by reading on
        end = end[-_END_BYTES:] + file.read(_MOST_UNPACKED)
        if not file.at_end:  # eb names the file by the time at which it installs it
            named = _TIME_IN_NAME.search(log.name)
            return start, "{}-{}-{} {}:{}:{}".format(*named.groups()) if named else ""
    elif not file.at_end:
        end = FileTail(log.path, max(0, log.size - _END_BYTES)).read(_END_BYTES)
    closings = _CLOSING.findall(end[-_END_BYTES:])
    return start, closings[-1].decode() if closings else ""
