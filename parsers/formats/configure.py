"""The configure step of CMake and of Autoconf."""

from __future__ import annotations

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import Results

_CHECKS = ("checking ", "-- Performing Test ", "-- Looking for ", "-- Check", "-- Detecting ")
_SUCCEEDED = ("-- Build files have been written to", "config.status: creating ", "config.status: executing ")
_FAILED = (
    "-- Configuring incomplete, errors occurred",
    "CMake Generate step failed",
    "CMake Error: The source directory",
    "configure: error: ",
    "config.status: error: ",
)
_ALL = (*_CHECKS, *_SUCCEEDED, *_FAILED, "configure: running ")


class Configure(Format):
    """Counts the checks of a configure step, and sees how it ends."""

    first_characters = "c-C"
    order = 9
    # A script may close with any text. Only a table of options can be told from the output of the next command.
    epilogue = lazy_regex(
        r"config\.status: |configure: |[-=*]{10,}$"
        r"|[^:]{1,80}(?::|\.\.\.) {1,60}(?:yes|no|all|none|auto|enabled|disabled)(?: \([^()]{1,200}\))?$"
        r"| {0,8}(?:Now,? )?(?:[Tt]ype|[Rr]un) [`'\"]?g?make\b"
    )

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._checks = 0
        self._last: str | None = None

    def line(self, line: str) -> str | None:
        results = self.results
        if not line.startswith(_ALL) or results.in_test:
            return line
        # An error may follow on the line of the check that it cut short.
        if line.startswith(_FAILED) or "... configure: error: " in line:
            results.ending = "failed"
        elif line.startswith(_SUCCEEDED):
            results.advance(0 if line == self._last else 1)
            results.end("succeeded", self)
            self._last = line
        elif not line.startswith(_CHECKS):  # the script of a subproject
            results.advance()
        elif self._last is None or not line.startswith((f"{self._last} - ", f"{self._last} -- ")):  # CMake's answer
            new_checks = 0 if line == self._last else 1
            self._checks += new_checks
            results.advance(new_checks)
            self._last = line
            if results.progress is None or results.progress.total is None:  # not a subproject within a build
                results.progress = Progress(self._checks, None, "checks")
        return line

    def heeds(self, line: str) -> bool:
        return False
