"""Ninja's progress and endings, also indented as pip prints them."""

from __future__ import annotations

from collections import deque
from typing import ClassVar

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import Results
from ebwatch.parsers.routine import COMPILER_LINES, RoutineLines, Run, count_changes

_TARGET = lazy_regex(r" {0,8}\[(?: {0,2}\d{1,3}% )? {0,8}(\d{1,9})/(\d{1,9})\] ")
_NOT_LAST_TARGET = r" {0,8}\[(?P<done>[1-9][0-9]{0,8})/(?!0|(?P=done)\])[0-9]{1,9}\] "
_MESSAGE = lazy_regex(r" {0,8}(?:ninja: (build stopped: |error: |fatal: |no work to do|Entering directory)|FAILED: )")
# Many tools count as ninja does. These are the steps that CMake, Meson and GN write for it, and the commands of -v.
_STEP = lazy_regex(
    r"Linking |(?:Building|Compiling) \S{1,20} object |Creating (?:executable|library) symlink "
    r"|Generating \S{1,500} with a custom command|(?:No|Performing) \w{1,20} step |Completed '"
    r"|(?:CC|CXX|AR|LINK|SOLINK|STAMP|ACTION) |: && |cd \S{1,500} && |\S{1,500} (?:.{0,4000} )?-o \S"
)
_REMEMBERED_LINES = 50


class Ninja(Format):
    """Counts ninja's targets, and sees how it ends."""

    first_characters = "[ nF"
    order = 8
    routines: ClassVar = {"targets": RoutineLines(_NOT_LAST_TARGET, COMPILER_LINES)}

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._last = ""
        self._recent: deque[str] = deque(maxlen=_REMEMBERED_LINES)  # its lines since the last ending

    def line(self, line: str) -> str | None:
        results = self.results
        if line[0] == " " and line.lstrip(" ")[:1] not in "[nF":  # most likely a compiler that quotes source code
            return line
        if target := _TARGET.match(line):
            if results.in_test:
                return line
            done, total = int(target[1]), int(target[2])
            results.advance(0 if line == self._last else 1)
            results.progress, self._last = Progress(done, total, "targets"), line
            self._recent.append(line)
            # Below pip, the last target is not the end of the command.
            is_end = done == total and line[0] == "[" and self._is_ninja(total)
            results.end("succeeded" if is_end else None, self)
            return None
        if (message := _MESSAGE.match(line)) and not results.in_test:
            if message[1]:
                self._recent.clear()
            if message[1] == "Entering directory":
                self._recent.append(line)
                return None
            if message[1] == "no work to do":
                results.end(results.ending or "succeeded", self)
                return None
            if message[1]:
                results.ending = "cancelled" if "interrupted by user" in line else "failed"
            elif self._is_at_last_target():
                results.ending = "failed"
        return line

    def _is_at_last_target(self) -> bool:
        target = _TARGET.match(self._last)
        return target is not None and target[1] == target[2] and self.results.ended_by is self

    def _is_ninja(self, total: int) -> bool:
        """Whether any recent line of the count that has just reached `total` is in ninja's own words."""
        following = total + 1
        for line in reversed(self._recent):
            target = _TARGET.match(line)
            if target is None:  # ninja has named itself
                return True
            done = int(target[1])
            # Ninja lowers its total when steps prove needless, so only a count that had ended is an earlier one.
            if done >= following or (following <= total and done == int(target[2])):
                return False
            if _STEP.match(line, target.end()):
                return True
            following = done
        return False

    def heeds(self, line: str) -> bool:
        return False

    def count_routine(self, run: Run) -> None:
        if not run.taken:
            return
        steps = run.taken.split("\n")
        last = steps[-2]  # it is left to `line`, which shows the progress
        del steps[-2:]
        if steps:
            self.results.advance(count_changes(self._last, steps))
            self._last = steps[-1]
            self._recent.extend(steps[-_REMEMBERED_LINES:])
        self.line(last)
