"""The parser of a whole log. Feed it bytes in chunks of any size; the result does not depend on the cuts."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.parsers.easybuild import FIRST_CHARACTERS, OWN_STARTS, EasyBuildParser
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.format import Format
from ebwatch.parsers.lines import PREFIX_STARTS, LineAssembler, Transcoder, pieces, strip_padding, strip_prefix
from ebwatch.parsers.parser_errors import ParserErrors
from ebwatch.parsers.routine_reader import RoutineReader
from ebwatch.parsers.rules import Rules, load_rules
from ebwatch.parsers.session import Session

_TAIL_CHARACTERS = 24 * 1024


class LogParser:
    """Turns the bytes of a log into a `Session` and `Findings`."""

    def __init__(
        self, rules: Rules | None = None, suite: str | None = None, skim: bool = True, earlier: Session | None = None
    ) -> None:
        """`earlier` is from the log before this one, if the run has several."""
        self._transcoder = Transcoder()
        self._assembler = LineAssembler()
        self._errors = ParserErrors()
        self._easybuild = EasyBuildParser(rules or load_rules(), self._errors, suite)
        if earlier is not None:
            self._easybuild.session.continue_from(earlier)
        self._skim = skim
        self._tail = ""
        self._cut_line = ""  # a last line that only looks finished
        self._findings: Findings | None = None
        self._last_findings = Findings()
        self.size = 0

    @property
    def fault(self) -> str | None:
        """What the first bug in a parser cost."""
        return self._errors.first

    @property
    def session(self) -> Session:
        return self._easybuild.session

    def feed(self, data: bytes) -> None:
        self.size += len(data)
        self._feed(self._transcoder.feed(data))

    def _feed(self, data: bytes) -> None:
        for piece in pieces(data):
            self._findings = None
            if text := self._assembler.feed(piece):
                self._lines(text)

    def finish(self) -> None:
        """Nothing more will come, so the last line counts even without its newline."""
        if self._assembler.unfinished and not self._begins_a_test():
            self._feed(b"\n")
        try:
            self._easybuild.finish()
        except Exception as error:
            self._errors.add(error, "the end of the log.")
        self._findings = None
        self._look_for_a_cut()

    def findings(self) -> Findings:
        if self._findings is None:
            new, old = self._sum_up(self._assembler.unfinished or self._cut_line), self._last_findings
            # Callers tell by identity what has not changed, and adding up several commands makes new tuples.
            suites = old.suites if new.suites == old.suites else new.suites
            failures = old.failures if new.failures == old.failures else new.failures
            self._findings = self._last_findings = replace(new, suites=suites, failures=failures)
        return self._findings

    def findings_of_failure(self) -> Findings:
        """For a caller who knows that this is the output of a command that has failed."""
        return replace(self.findings(), cause=self._easybuild.cause_of_failure())

    def _sum_up(self, unfinished: str) -> Findings:
        try:
            findings = self._easybuild.findings(strip_prefix(unfinished))
        except Exception as error:
            self._errors.add(error, "the results of the log.")
            findings = Findings()
        if self.fault is None:
            return findings
        return replace(findings, tests=replace(findings.tests, partial=True), fault=self.fault)

    def tail(self, count: int) -> list[str]:
        """The last lines of output, the unfinished one included. EasyBuild's own records are cut down to headlines."""
        text = self._tail + self.unfinished
        lines = text.removesuffix("\n").rsplit("\n", count) if text else []
        first_is_cut = len(lines) > count or (len(self._tail) == _TAIL_CHARACTERS and len(lines) > 1)
        return lines[1:] if first_is_cut else lines

    @property
    def unfinished(self) -> str:
        return self._assembler.unfinished if self._easybuild.route.sink is not None else ""

    def _remember(self, text: str) -> None:
        if text:
            self._tail = (self._tail + text if len(text) < _TAIL_CHARACTERS else text)[-_TAIL_CHARACTERS:]

    def _begins_a_test(self) -> bool:
        """A line cut within a test's name means nothing to the formats once it is given a newline."""
        unfinished = self._assembler.unfinished
        return " ..." not in unfinished and "::" not in unfinished and self.findings() != self._sum_up("")

    def _look_for_a_cut(self) -> None:
        """A log that was cut within a test's name gets a newline from the editor that it is pasted into."""
        findings, last = self.findings(), self._tail.rstrip().rpartition("\n")[2]
        between_tests = findings.ending is None and not any(test.name for test in findings.running)
        if between_tests and self.session.verdict is None and " ..." not in last and "::" not in last:
            self._cut_line, self._findings = last, None

    def _may_end_a_command(self, line: str) -> bool:
        """EasyBuild 4 ends the last line of a command's text with one space."""
        is_continued = self._easybuild.route.continuation is not None and not line.startswith("== ")
        return is_continued and not line.endswith(("  ", ": "))

    def _lines(self, text: str) -> None:
        easybuild, route, position, end = self._easybuild, self._easybuild.route, 0, len(text)
        output_start = 0
        while position < end:
            line_start, line_end = position, text.find("\n", position)
            line, position = text[position:line_end], line_end + 1
            try:
                if line and line[0] in PREFIX_STARTS:
                    line = strip_prefix(line)
                if line and line[-1] == " " and not self._may_end_a_command(line):
                    line = strip_padding(line)
                is_own = line and (
                    (line[0] in FIRST_CHARACTERS and line.startswith(OWN_STARTS) and easybuild.own_line(line))
                    or (route.continuation is not None and route.continuation(line))
                )
                if is_own or route.sink is None:
                    headline, route.headline = route.headline, None
                    self._remember(text[output_start:line_start] + (f"{headline}\n" if headline else ""))
                    output_start = position
                elif line and (skimmer := route.sink.line(line)) and self._skim:
                    position = self._skim_run(skimmer, text, position)
            except Exception as error:  # a bug must cost one line, not the watch
                self._errors.add(error, f"this line: {line}")
        self._remember(text[max(output_start, end - _TAIL_CHARACTERS) :])

    def _is_noise(self, line: str) -> bool:
        sink = self._easybuild.route.sink
        is_altered = line.endswith(" ") or strip_prefix(line) != line
        return sink is not None and not is_altered and not line.startswith(OWN_STARTS) and sink.noise.is_noise(line)

    def _skim_run(self, skimmer: Format | RoutineReader, text: str, position: int) -> int:
        try:
            return max(position, skimmer.skim(text, position, self._is_noise))
        except Exception as error:
            self._errors.add(error, "speed: the log is now read line by line.")
            self._skim = False
            return position
