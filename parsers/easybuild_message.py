"""EasyBuild's own account of a failure: its error message, and its console's report of a failed command."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe
from ebwatch.parsers import easybuild_wording as wording
from ebwatch.parsers.failures import Cause
from ebwatch.parsers.session import Command

COMMAND_REPORT = "ERROR: Shell command failed!"
_REPORT_FIELD = lazy_regex(r"\A {4}(\S.{8,25}?) {2,40}->(?: {1,40}(.*))?$")
_KEPT_LINES = 20  # at each end of a message
_LONGEST_TEXT = 1000
_MAX_REPORTS = 100
_MISSING_PATH = lazy_regex(r"(no (?:file|\(non-empty\) directory) found at .{1,1000}) in (/.{0,1000})")


class ErrorMessage:
    """The lines of one message, which ends in where it was raised or in what the package took."""

    def __init__(self, first: str) -> None:
        self.first = first
        self.is_complete = False
        self._head: list[str] = []
        self._tail: deque[str] = deque(maxlen=_KEPT_LINES)
        self.add(first.removeprefix(wording.SHORTENED))

    def add(self, line: str) -> None:
        text, self.is_complete = line[:2000], wording.ERROR_SUFFIX.search(line[-500:]) is not None
        if text := wording.ERROR_SUFFIX.sub("", text).rstrip():
            (self._head if len(self._head) < _KEPT_LINES else self._tail).append(text)

    def cause(self, advice: str | None = None) -> Cause:
        lines = [*self._head, *self._tail]
        text = _joined(lines)
        if len(text) > _LONGEST_TEXT and len(lines) > 4 and not _MISSING_PATH.search(text):
            text = f"{lines[0][:400]} ... {_joined(lines[-3:])}"  # a command's output ends in its cause
        return Cause(safe(text, _LONGEST_TEXT), tuple(safe(line, 300) for line in lines), advice=advice)


def _joined(lines: Sequence[str]) -> str:
    text = ""
    for line in map(str.strip, lines):
        missing = _MISSING_PATH.fullmatch(line)
        separator = "; " if text and not text.endswith((":", ".", ",", ";")) and line != ")" else " "
        text += separator + (missing[1] if missing and missing[2] in text else line)
    return text.strip()


class CommandReports:
    """What EasyBuild 5 prints on stderr for a command that failed. In a file, it may stand before all of stdout."""

    def __init__(self) -> None:
        self._commands: deque[Command] = deque(maxlen=_MAX_REPORTS)
        self._field = ""

    def begin(self) -> None:
        self._commands.append(Command(""))
        self._field = ""

    def line(self, line: str) -> bool:
        """Whether the line belongs to the report. A terminal's width may have broken a field into several lines."""
        command, value = self._commands[-1], line
        if field := _REPORT_FIELD.match(line):
            self._field, value = field[1], field[2] or ""
        elif self._field in ("", "interactive shell script") or line.startswith(("== ", "ERROR: ")):
            return False
        if self._field == "full command":
            command.text = f"{command.text}\n{value}".strip()[:2000]
        elif self._field == "working directory":
            command.directory = f"{command.directory or ''}{value.strip()}"[:2000]
        elif self._field.startswith("output "):
            command.output_file = f"{command.output_file or ''}{value.strip()}"[:2000]
        return True

    def of_package(self, name: str | None) -> Command | None:
        """The last one that ran in the package's directory, or else the only one."""
        folder = f"/{os.path.dirname(name or '')}/"
        own = [one for one in self._commands if folder in f"{one.directory}/"]
        if own:
            return own[-1]
        return self._commands[0] if len(self._commands) == 1 else None
