"""The log that each suite writes for itself."""

from __future__ import annotations

import contextlib
import os
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ebwatch.follow.parsed_output import ParsedOutput
from ebwatch.follow.tail import FileTail
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.side_files import SideFiles, SuiteLogName


class SuiteLog:
    """One suite's log. Its parser is dropped at its end, since a build has a thousand of these."""

    def __init__(self, path: str, inode: int, name: SuiteLogName, rules: Rules) -> None:
        self.suite, self.stage = name
        self.inode = inode
        self.tail = FileTail(path)
        self.text: ParsedOutput | None = ParsedOutput(rules, self.suite)
        self._findings = Findings()

    @property
    def name(self) -> str:
        return os.path.basename(self.tail.path)

    @property
    def findings(self) -> Findings:
        return self.text.parser.findings() if self.text else self._findings

    def read_new(self, deadline: float) -> None:
        if self.text is None or (self.stage == "finished" and time.monotonic() >= deadline):
            return
        self.text.read_new(self.tail, deadline)
        if self.tail.at_end and self.stage == "finished":
            self.close()

    def close(self) -> None:
        if self.text is not None:
            self.text.parser.finish()
            self._findings, self.text = replace(self.text.parser.findings(), running=()), None


class SuiteLogs:
    """All suite logs of one directory."""

    def __init__(self, directory: str | None, names: SideFiles, rules: Rules) -> None:
        self._directory, self._names, self._rules = directory, names, rules
        self._logs: dict[str, SuiteLog] = {}

    @property
    def live(self) -> list[SuiteLog]:
        return [log for log in self._logs.values() if log.text is not None and log.stage != "finished"]

    @property
    def behind(self) -> bool:
        still_open = (log for log in self._logs.values() if log.text is not None)
        return any(not log.tail.at_end or log.stage == "finished" for log in still_open)

    @property
    def progress_count(self) -> int:
        return len(self._logs) + sum(log.text.progress_count for log in self.live if log.text)

    @property
    def weak_progress_count(self) -> int:
        return sum(log.text.weak_progress_count for log in self.live if log.text)

    @property
    def suites(self) -> set[str]:
        return {log.suite for log in self._logs.values()}

    def count(self, suite: str) -> int:
        return sum(log.suite == suite for log in self._logs.values())

    def read_new(self, deadline: float, wanted: Collection[str] | None, running: Collection[str | None]) -> None:
        """`wanted` and `running` are the files and suites that the main output names; None wants every file.

        Without them, the files of an earlier run in the same tree would be counted too.
        """
        present = dict(self._list())
        gone = {log.inode: log for file, log in self._logs.items() if file not in present}
        for file, inode in present.items():
            if file in self._logs or (name := self._names.suite_log(file)) is None:
                continue
            path, earlier = os.path.join(self._directory or "", file), gone.get(inode)
            is_finished = name.stage == "finished"
            if is_finished and earlier and (earlier.suite, earlier.stage) == (name.suite, "live-until-renamed"):
                self._logs[file] = self._logs.pop(earlier.name)
                earlier.tail.path, earlier.stage = path, "finished"
            elif wanted is None or file in wanted or (name.suite in running and not is_finished):
                self._logs[file] = SuiteLog(path, inode, name, self._rules)
        for file, log in list(self._logs.items()):
            if file in present:
                log.read_new(deadline)
            elif log.stage == "live-until-renamed":  # renamed during the listing, or copied: it is read anew
                del self._logs[file]
            else:
                log.close()

    def findings(self, printed: Collection[str]) -> list[Findings]:
        """Of the suites whose text is not in the main output."""
        return [log.findings for file, log in self._logs.items() if file not in printed]

    def unseen(self, named: Mapping[str, bool]) -> Counter[str]:
        """For each suite, how many of the logs that the output names are neither printed there nor readable."""
        gone = (file for file, printed in named.items() if not printed and not self._is_readable(file))
        return Counter(name.suite if (name := self._names.suite_log(file)) else file for file in gone)

    def _is_readable(self, file: str) -> bool:
        log = self._logs.get(file)
        # One may be deleted between its listing and its turn to be read.
        return log is not None and log.tail.problem is None and (log.text is not None or log.tail.offset > 0)

    def _list(self) -> Iterator[tuple[str, int]]:
        if self._directory is not None:
            with contextlib.suppress(OSError), os.scandir(self._directory) as entries:
                yield from ((entry.name, entry.inode()) for entry in entries if entry.is_file())
