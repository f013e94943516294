"""The parser of a whole log. Feed it bytes in chunks of any size; the result does not depend on the cuts."""

from __future__ import annotations

from ebwatch.parsers.easybuild import FIRST_CHARACTERS, EasyBuildParser
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.lines import MAX_LINE, PREFIX_STARTS, LineAssembler, Transcoder, strip_padding, strip_prefix
from ebwatch.parsers.rules import Rules, load_rules
from ebwatch.parsers.session import Session
from ebwatch.text import safe

_TAIL_CHARACTERS = 24 * 1024


class LogParser:
    def __init__(self, rules: Rules | None = None, suite: str | None = None, skim: bool = True) -> None:
        self._transcoder = Transcoder()
        self._assembler = LineAssembler()
        self._easybuild = EasyBuildParser(rules or load_rules(), suite)
        self._skim = skim
        self._tail = ""
        self._cut_line = ""  # a last line that only looks finished
        self._findings: Findings | None = None
        self.size = 0
        self.fault: str | None = None  # the first line that a bug in a parser cost

    @property
    def session(self) -> Session:
        return self._easybuild.session

    def feed(self, data: bytes) -> None:
        self.size += len(data)
        self._feed(self._transcoder.feed(data))

    def _feed(self, data: bytes) -> None:
        for start in range(0, len(data), MAX_LINE):
            self._findings = None
            if text := self._assembler.feed(data[start : start + MAX_LINE]):
                self._lines(text)

    def finish(self) -> None:
        """Nothing more will come, so the last line counts even without its newline."""
        if self._assembler.unfinished and not self._begins_a_test():
            self._feed(b"\n")
        self._easybuild.finish()
        self._findings = None
        self._look_for_a_cut()

    def findings(self) -> Findings:
        if self._findings is None:
            self._findings = self._easybuild.findings(strip_prefix(self._assembler.unfinished or self._cut_line))
        return self._findings

    def tail(self, count: int) -> list[str]:
        """The last lines of output, the unfinished one included. EasyBuild's own records are cut down to headlines."""
        text = self._tail + self.unfinished
        lines = text.removesuffix("\n").rsplit("\n", count) if text else []
        cut = len(lines) > count or (len(self._tail) == _TAIL_CHARACTERS and len(lines) > 1)
        return lines[cut:]

    @property
    def unfinished(self) -> str:
        return self._assembler.unfinished if self._easybuild.sink is not None else ""

    def _remember(self, text: str) -> None:
        if text:
            self._tail = (self._tail + text if len(text) < _TAIL_CHARACTERS else text)[-_TAIL_CHARACTERS:]

    def _begins_a_test(self) -> bool:
        """A line cut within a test's name means nothing to the formats once it is given a newline."""
        unfinished = self._assembler.unfinished
        return " ..." not in unfinished and "::" not in unfinished and self.findings() != self._easybuild.findings()

    def _look_for_a_cut(self) -> None:
        """A log that was cut within a test's name gets a newline from the editor that it is pasted into."""
        findings, last = self.findings(), self._tail.rstrip().rpartition("\n")[2]
        between_tests = findings.ending is None and not any(test.name for test in findings.running)
        if between_tests and self.session.verdict is None and " ..." not in last and "::" not in last:
            self._cut_line, self._findings = last, None

    def _may_end_a_command(self, line: str) -> bool:
        """EasyBuild 4 ends the last line of a command's text with one space."""
        is_continued = self._easybuild.continuation is not None and not line.startswith("== ")
        return is_continued and not line.endswith(("  ", ": "))

    def _lines(self, text: str) -> None:
        easybuild, position, end = self._easybuild, 0, len(text)
        output_start = 0
        while position < end:
            line_start, line_end = position, text.find("\n", position)
            line, position = text[position:line_end], line_end + 1
            if line and line[0] in PREFIX_STARTS:
                line = strip_prefix(line)
            if line and line[-1] == " " and not self._may_end_a_command(line):
                line = strip_padding(line)
            try:
                is_own = line and (
                    (line[0] in FIRST_CHARACTERS and easybuild.own_line(line))
                    or (easybuild.continuation is not None and easybuild.continuation(line))
                )
                if is_own or easybuild.sink is None:
                    headline, easybuild.headline = easybuild.headline, None
                    self._remember(text[output_start:line_start] + (f"{headline}\n" if headline else ""))
                    output_start = position
                elif line and (skimmer := easybuild.sink.line(line)) and self._skim:
                    position = skimmer.skim(text, position)
            except Exception as error:  # a bug must cost one line, not the watch
                self.fault = self.fault or f"A parser bug ({type(error).__name__}) cost this line: {safe(line, 120)}"
        self._remember(text[output_start:])
