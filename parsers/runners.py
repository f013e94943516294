"""Ask the formats about their test runners: how to run one suite again, and which suites some processes run."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Current
from ebwatch.parsers.format import Format, all_formats
from ebwatch.samples import ProcessSample


def find_runner(command: str, unit: str | None, seen: str | None = None) -> type[Format] | None:
    """The format named `seen`, or that of the unit of progress, or else the one whose tool the command names first."""
    named: dict[int, type[Format]] = {}
    for kind in all_formats():
        if kind.__name__ == seen or (unit is not None and unit == kind.progress_unit):
            return kind
        if kind.command_pattern is not None and (found := kind.command_pattern.search(command)):
            named.setdefault(found.start(), kind)
    return named[min(named)] if named else None


def suites_in_command_lines(processes: Sequence[ProcessSample]) -> list[Current]:
    """Each suite once, with the age of its first process."""
    found: dict[str | None, Current] = {}
    for kind in all_formats():
        for current in kind.suites_in_command_lines(processes):
            found.setdefault(current.suite, current)
    return list(found.values())


def program_pattern(name: str) -> re.Pattern[str]:
    """A `command_pattern` that finds the program, but not a directory such as `pytest-xdist-3.5`."""
    return lazy_regex(rf"\b{re.escape(name)}(?:-3)?(?![\w./-])")
