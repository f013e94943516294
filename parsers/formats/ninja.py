"""Ninja's progress and endings, also indented as pip prints them."""

from __future__ import annotations

import operator
import re
from collections import deque

from ebwatch.model import Progress
from ebwatch.parsers.format import Format, IsNoise
from ebwatch.parsers.results import Results

_TARGET = re.compile(r" {0,8}\[(?: {0,2}\d{1,3}% )? {0,8}(\d{1,9})/(\d{1,9})\] ")
_RUN = re.compile(r"(?:\[\d{1,9}/\d{1,9}\] [^\n]*\n)+")
_MESSAGE = re.compile(r" {0,8}(?:ninja: (build stopped: |error: |fatal: |no work to do|Entering directory)|FAILED: )")
# Many tools count as ninja does. These are the steps that CMake, Meson and GN write for it, and the commands of -v.
_STEP = re.compile(
    r"Linking |(?:Building|Compiling) \S{1,20} object |Creating (?:executable|library) symlink "
    r"|Generating \S{1,500} with a custom command|(?:No|Performing) \w{1,20} step |Completed '"
    r"|(?:CC|CXX|AR|LINK|SOLINK|STAMP|ACTION) |: && |cd \S{1,500} && |\S{1,500} (?:.{0,4000} )?-o \S"
)
_REMEMBERED_LINES = 50


class Ninja(Format):
    """Counts ninja's targets, and sees how it ends."""

    first_characters = "[ nF"
    order = 8

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._last = ""
        self._recent: deque[str] = deque(maxlen=_REMEMBERED_LINES)  # its lines since the last ending

    def line(self, line: str) -> str | None:
        results = self.results
        self.in_plain_run = False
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
            self.in_plain_run = True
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

    def skim(self, text: str, start: int, is_noise: IsNoise) -> int:
        run = _RUN.match(text, start)
        if run is None:
            return start
        lines = [self._last, *text[start : run.end() - 1].split("\n")]
        last = lines.pop()
        self.results.advance(sum(map(operator.ne, lines, lines[1:])))
        self._last = lines[-1]
        self._recent.extend(lines[max(1, len(lines) - _REMEMBERED_LINES) :])
        self.line(last)
        return run.end()
