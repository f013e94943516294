"""The output of one command: offer each line to the formats, and sum up what they found."""

from __future__ import annotations

from collections.abc import Callable
from typing import Optional

from ebwatch.base.sanitize import safe
from ebwatch.model import Ending
from ebwatch.parsers.epilogue import Epilogue
from ebwatch.parsers.failures import Cause, CommandError, cause_of_tests
from ebwatch.parsers.findings import Findings, SeenRunner, make_tests
from ebwatch.parsers.format import Format, all_formats
from ebwatch.parsers.formats.slurm import JobEnd, Slurm
from ebwatch.parsers.noise import NoiseFilter
from ebwatch.parsers.parser_errors import ParserErrors
from ebwatch.parsers.results import Results, Test
from ebwatch.parsers.results_cache import ResultsCache
from ebwatch.parsers.routine_reader import RoutineReader
from ebwatch.parsers.rules import Rules

_CRASHES = ("crash", "gpu-fault")
_BoundFormat = tuple[Format, Callable[[str], Optional[str]]]  # bound once: a look-up across so many classes is slow


class OutputParser:
    """Parses the output of one command with all formats."""

    def __init__(self, rules: Rules, errors: ParserErrors, suite: str | None = None) -> None:
        self._rules, self._errors = rules, errors
        self._last_findings = Findings()
        self._results = Results(suite)
        self._formats = [kind(self._results) for kind in all_formats()]
        self._formats_by_start: dict[str, list[_BoundFormat]] = {}
        self.noise = NoiseFilter(self._formats)
        self._has_taken_a_line = False
        self._slurm = next(one for one in self._formats if type(one) is Slurm)
        self._epilogue = Epilogue()
        self._error = CommandError(rules)
        self._routine = RoutineReader(self._formats, self._results, self._error, rules)
        self._cache = ResultsCache(self._results, rules)

    @property
    def job_end(self) -> JobEnd | None:
        return self._slurm.end

    def line(self, line: str) -> Format | RoutineReader | None:
        """Take a line that is not empty. Returns what would like to `skim` what follows."""
        results = self._results
        if results.progress is not None and self._routine.line(line):
            return self._routine
        if results.ending == "succeeded" and not self._is_epilogue(line):
            results.ending = None  # only the tool that ends the output can give success
        for candidate, read in self._formats_by_start.get(line[0]) or self._formats_for(line[0]):
            if results.owner is not None and candidate.is_test_framework:
                continue
            rest = read(line)
            if not rest:
                self._has_taken_a_line = True
                return candidate if candidate.in_plain_run else None
            line = rest
        results.note(line)
        # What tests print, even those that pass, is no reason for a command to fail.
        if not results.running and results.capturing is None and results.ending != "succeeded":
            self._error.line(line, results.advances)
        return None

    def _is_epilogue(self, line: str) -> bool:
        tool = self._results.ended_by
        if isinstance(tool, Format) and tool.epilogue is not None and tool.epilogue.match(line):
            return True
        return self._epilogue.accepts(line)

    def _formats_for(self, first: str) -> list[_BoundFormat]:
        formats: list[_BoundFormat] = [
            (one, one.line) for one in self._formats if one.first_characters is None or first in one.first_characters
        ]
        if first.isascii():
            self._formats_by_start[first] = formats
        return formats

    def finish(self, exit_code: int | None = None) -> None:
        """No more output will come. Without an exit code, a test that is still open may be hanging."""
        try:
            self._finish(exit_code)
        except Exception as error:  # EasyBuild's steps and verdict must still be followed
            self._errors.add(error, "the end of a command's output.")

    def _finish(self, exit_code: int | None) -> None:
        results = self._results
        results.exit_code = exit_code
        if results.running and (exit_code or results.fatal_signal or self._test_has_died()):
            results.abort("crashed")
            results.ending = "failed"
        elif exit_code is None and (final_error := self._error.final_error(results.advances)):
            if final_error.rule.cause in _CRASHES and not results.running:
                results.final_crash = final_error.line
            if results.ending in (None, "succeeded"):
                results.ending = "failed"
        for one in self._formats:
            one.finish()
        if exit_code is not None:
            results.running.clear()
            for name in [name for name, tally in results.suites.items() if tally.running]:
                results.tally(name).running = 0

    def _test_has_died(self) -> bool:
        """A test can survive most errors that it prints, and then hang. It cannot survive these."""
        found = map(self._rules.match_test, self._results.printed.lines()[-3:])
        return any(one and one.rule.fatal and one.rule.cause in _CRASHES for one in found)

    def findings(self, unfinished: str = "") -> Findings:
        try:
            self._last_findings = self._sum_up(unfinished)
        except Exception as error:
            self._errors.add(error, "the latest results of a command.")
            return Findings(self._last_findings.tests, advances=self._results.advances, recognised=True)
        return self._last_findings

    def _sum_up(self, unfinished: str) -> Findings:
        results = self._results
        self._cache.update()
        counts = self._cache.counts.copy()
        running = self._running(unfinished)
        if results.running and results.running.get(None) not in running:  # the next test has begun
            counts.update(one.likely_outcome for one in self._formats if one.likely_outcome)
        tests = make_tests(counts, results.partial)
        failures = self._cache.failures
        ending: Ending | None = "failed" if results.ending == "succeeded" and tests.bad else results.ending
        for one in self._formats:
            ending = one.ending(ending)
        if ending == "succeeded" and any(test.name for test in running):
            ending = None
        job_end = self.job_end
        cause = cause_of_tests(failures, self._error.cause(bool(results.exit_code) or ending == "failed"))
        error = cause.text if cause and not cause.is_guess else None
        return Findings(
            tests=tests,
            suites=self._cache.suites({test.suite for test in running}),
            failures=failures,
            flaky=results.flaky,
            retry_seconds=results.retry_seconds,
            suite_failures=dict(results.suite_failures),
            running=running,
            last_test=results.last_test,
            progress=results.progress,
            runner=self._seen_runner(),
            error=safe(job_end.reason) if job_end else error,
            cause=None if job_end else cause,
            ending=job_end.state if job_end else ending,
            ended_by_slurm=job_end is not None and not job_end.out_of_memory,
            advances=results.advances,
            report_files=dict(results.report_files),
            suites_left_out=results.suites_left_out,
            recognised=self._has_recognised_a_line() or bool(running or ending),
        )

    def _seen_runner(self) -> SeenRunner | None:
        for one in self._formats:
            if (directory := one.test_directory()) is not None:
                return SeenRunner(type(one).__name__, directory or None)
        return None

    def cause_of_failure(self) -> Cause | None:
        """For a caller who knows that the command has failed."""
        return cause_of_tests(self.findings().failures, self._error.cause(has_failed=True))

    def _has_recognised_a_line(self) -> bool:
        """Some formats count a line and still pass it on to the error rules."""
        return self._has_taken_a_line or self._results.advances > 0 or self._error.text is not None

    def _running(self, unfinished: str) -> tuple[Test, ...]:
        results = self._results
        tests = dict(results.running)
        if unfinished and results.owner is None:
            begun = next((test for one in self._formats if (test := one.peek(unfinished))), None)
            if begun is not None and begun not in tests.values():
                tests[None] = begun
        in_a_test = {test.suite for test in tests.values()}
        between_tests = (name for name in self._cache.open_suites if name not in in_a_test)
        return (*tests.values(), *(Test(name, None, None) for name in between_tests))
