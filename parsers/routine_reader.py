"""Read the routine lines of the build tool that is at work, one by one or in bulk, with the same result."""

from __future__ import annotations

from collections.abc import Sequence

from ebwatch.parsers.failures import CommandError
from ebwatch.parsers.format import Format, IsNoise
from ebwatch.parsers.look_ahead import LookAhead
from ebwatch.parsers.results import Results
from ebwatch.parsers.routine import RoutineLines
from ebwatch.parsers.rules import Rules

_ERROR = "rror: "  # another process can print its error into the middle of any line


class RoutineReader:
    """Gives routine lines to the one format that counts them. A line with a word of a site's rule is no routine."""

    def __init__(self, formats: Sequence[Format], results: Results, error: CommandError, rules: Rules) -> None:
        self._results, self._error = results, error
        self._by_unit = {unit: (one, routine) for one in formats for unit, routine in one.routines.items()}
        self._waiting = [one for one in formats if type(one).heeds_anything is not Format.heeds_anything]
        site_rules = (rule for rule in rules.of_site if rule.applies_to != "tests")
        self._stop_words = {_ERROR, *(text for rule in site_rules for text in rule.contains)}
        self._look_ahead = LookAhead()

    def line(self, line: str) -> bool:
        """Take the line if it is routine."""
        builder = self._builder()
        if builder is None:
            return False
        tool, routine = builder
        if not routine.matches(line) or any(word in line for word in self._stop_words):
            return False
        if tool.line(line):
            self._results.note(line)
            self._error.skip(f"{line}\n", self._results.advances)
        return True

    def skim(self, text: str, start: int, is_noise: IsNoise) -> int:
        """Take the routine lines that follow one that `line` took, and return where they end."""
        builder = self._builder()
        if builder is None:
            return start
        tool, routine = builder
        limit = self._look_ahead.end(text, start)
        find_run = routine.taken_run if self._error.needs_every_line else routine.run
        run = find_run(text, start, limit)
        for word in self._stop_words:
            if (found := text.find(word, start, start + run.length)) >= 0:
                run = find_run(text, start, max(start, text.rfind("\n", start, found) + 1))
        self._look_ahead.took(run.length, was_stopped=start + run.length < limit)
        tool.count_routine(run)
        if run.passed_on:
            self._results.note_all(run.passed_on)
            self._error.skip(run.passed_on, self._results.advances)
        return start + run.length

    def _builder(self) -> tuple[Format, RoutineLines] | None:
        results = self._results
        builder = self._by_unit.get(results.progress.unit) if results.progress else None
        if builder is None or results.ending is not None or results.in_test:
            return None
        for one in self._waiting:
            if one.heeds_anything():
                return None
        tool, _ = builder
        return builder if tool.is_at_routine() else None
