"""PyTorch's own log of each suite, in test/test-reports. From 1.13 on, only these name the running tests."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ebwatch.follow.parsed_output import ParsedOutput
from ebwatch.follow.tail import FileTail
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.rules import Rules

DIRECTORY_NAME = "test-reports"
# The random part can hold underscores, so it is cut by its length.
_FINISHED = re.compile(r"(.+)_\d+\.\d+_[0-9a-f]{16}_\.log$")
_LIVE = re.compile(r"(.+)_\d+\.\d+_\w{8}_toprint\.log$")
_LIVE_AND_DELETED_LATER = re.compile(r"([\w-]+)_[a-z0-9_]{8}(?:\.log)?$")


def suite_of(name: str) -> str | None:
    if found := _FINISHED.match(name) or _LIVE.match(name):
        return found[1].replace(".", "/")
    found = _LIVE_AND_DELETED_LATER.match(name)
    return found[1].replace("-", "/") if found and "test" in found[1] else None


class SuiteLog:
    def __init__(self, path: str, suite: str, rules: Rules) -> None:
        self.suite = suite
        self.tail = FileTail(path)
        self.text: ParsedOutput | None = ParsedOutput(
            rules, suite
        )  # dropped at its end: a build has a thousand of these
        self._findings = Findings()

    @property
    def name(self) -> str:
        return os.path.basename(self.tail.path)

    @property
    def findings(self) -> Findings:
        return self.text.parser.findings() if self.text else self._findings

    def read_new(self, deadline: float) -> None:
        if self.text is not None:
            self.text.read_new(self.tail, deadline)
            if self.tail.at_end and _FINISHED.match(self.name):
                self.close()

    def close(self) -> None:
        if self.text is not None:
            self.text.parser.finish()
            self._findings, self.text = replace(self.text.parser.findings(), running=()), None


class SuiteLogs:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.directory: str | None = None
        self._logs: dict[str, SuiteLog] = {}
        self._inodes: dict[str, int] = {}

    @property
    def live(self) -> list[SuiteLog]:
        return [log for log in self._logs.values() if log.text is not None and not _FINISHED.match(log.name)]

    @property
    def behind(self) -> bool:
        return any(
            log.text is not None and (not log.tail.at_end or _FINISHED.match(log.name)) for log in self._logs.values()
        )

    @property
    def progress_count(self) -> int:
        return len(self._logs) + sum(log.text.progress_count for log in self.live if log.text)

    def read_new(self, deadline: float, is_wanted: Collection[str] | None, running: Collection[str | None]) -> None:
        """`is_wanted` and `running` are the files and suites that the main output names; None if it cannot be seen.

        Without them, the files of an earlier run in the same tree would be counted too.
        """
        present = dict(self._list())
        renamed = {self._inodes[name]: name for name in self._logs if name not in present and _LIVE.match(name)}
        for name, inode in present.items():
            if name in self._logs or (suite := suite_of(name)) is None:
                continue
            path, old_name = os.path.join(self.directory or "", name), renamed.get(inode)
            if old_name is not None and _FINISHED.match(name) and self._logs[old_name].suite == suite:
                self._logs[name] = self._logs.pop(old_name)
                self._logs[name].tail.path = path
            elif is_wanted is None or name in is_wanted or (suite in running and not _FINISHED.match(name)):
                self._logs[name] = SuiteLog(path, suite, self._rules)
            else:
                continue
            self._inodes[name] = inode
        for name, log in list(self._logs.items()):
            if name in present:
                if log.text is not None and (not _FINISHED.match(name) or time.monotonic() < deadline):
                    log.read_new(deadline)
            elif _LIVE.match(name):  # renamed between the two halves of the listing, or copied: it is read anew
                del self._logs[name]
            else:
                log.close()

    def findings(self, printed: Collection[str]) -> list[Findings]:
        """Of the suites whose text is not in the main output."""
        return [log.findings for name, log in self._logs.items() if name not in printed]

    @property
    def suites(self) -> set[str]:
        return {log.suite for log in self._logs.values()}

    def unseen(self, named: Mapping[str, bool]) -> Counter[str]:
        """For each suite, how many of the logs that the output names are neither printed there nor to be had."""
        gone = (name for name, printed in named.items() if not printed and not self._is_readable(name))
        return Counter(suite_of(name) or name for name in gone)

    def _is_readable(self, name: str) -> bool:
        log = self._logs.get(name)
        # One may be deleted between its listing and its turn to be read.
        return log is not None and log.tail.problem is None and (log.text is not None or log.tail.offset > 0)

    def _list(self) -> Iterator[tuple[str, int]]:
        if self.directory is not None:
            with contextlib.suppress(OSError), os.scandir(self.directory) as entries:
                yield from ((entry.name, entry.inode()) for entry in entries if entry.is_file())
