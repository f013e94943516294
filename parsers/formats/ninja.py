"""Ninja's progress and endings, also indented as pip prints them."""

from __future__ import annotations

import operator
import re

from ebwatch.model import Progress
from ebwatch.parsers.format import Format, IsNoise
from ebwatch.parsers.results import Results

_TARGET = re.compile(r" {0,8}\[(?: {0,2}\d{1,3}% )? {0,8}(\d{1,9})/(\d{1,9})\] ")
_RUN = re.compile(r"(?:\[\d{1,9}/\d{1,9}\] [^\n]*\n)+")
_MESSAGE = re.compile(r" {0,8}(?:ninja: (build stopped: |error: |fatal: |no work to do)|FAILED: )")


class Ninja(Format):
    first_characters = "[ nF"
    order = 8

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._last = ""
        self._idle_at: tuple[int, int] | None = None

    def line(self, line: str) -> str | None:
        results = self.results
        self.in_plain_run = False
        if line[0] == " " and line.lstrip(" ")[:1] not in "[nF":  # most likely a compiler that quotes source code
            return line
        if target := _TARGET.match(line):
            if results.in_test:
                return line
            done, total = int(target[1]), int(target[2])
            results.advance(line != self._last)
            results.progress, self._last = Progress(done, total, "targets"), line
            # Below pip, the last target is not the end of the command.
            results.ending = "succeeded" if done == total and line[0] == "[" else None
            self.in_plain_run = True
            return None
        if (message := _MESSAGE.match(line)) and not results.in_test:
            if message[1] == "no work to do":
                self._idle_at = results.position
                return None
            if message[1]:
                results.ending = "cancelled" if "interrupted by user" in line else "failed"
            elif self._last and results.ending == "succeeded":  # it was the last target that failed
                results.ending = "failed"
        return line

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
        self.line(last)
        return run.end()

    def ending(self, so_far: str | None) -> str | None:
        return so_far or ("succeeded" if self._idle_at == self.results.position else None)
