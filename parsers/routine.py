"""The routine lines of a build: its steps, the commands that it echoes, and the compiler's warnings.

They are most of a build's log. While a build tool is at work, they go to its format alone, and the built-in rules are
not asked about them. So a pattern here must match no line that can say why a command failed.
"""

from __future__ import annotations

import functools
import operator
import re
from typing import NamedTuple

from ebwatch.base.regex import ANY_NUMBER

# A literal follows each long repeat, so that a line of another kind is refused quickly.
# `re` turns a class into a table only if it has three ranges or more. That is why these include accented letters.
_PATH = r"(?:[/.]|[A-Za-z_](?=[\w/+-]{0,200}\.))[!-9;-~\xc0-\xff]{1,1000}"
_WARNING = (
    rf" {{0,8}}{_PATH}:(?:[0-9]{{1,9}}:(?:[0-9]{{1,9}}:|)(?: warning: | note: |   required |   recursively required )"
    r"| In (?!function [`'])| At global scope:| At top level:)"  # old linkers quote a function's name in this way
)
_QUOTED_SOURCE = r" [ 0-9]{0,15} \|(?![^ \n])"
_INCLUDED = rf" {{0,8}}In file included from | {{17,25}}from {_PATH}:[0-9]"
_COMMAND = (
    r"cd /[!-~]{1,1000} && "
    r"|/[!-9;-~\xc0-\xff]{1,1000} (?:(?<!/make )(?<!/gmake ) {0,8}-[A-Za-z]| -f [!-~]{1,1000} (?<=/build\.make ))"
)
_AUTOMAKE_COMMAND = r"depbase=`echo |mv -f [!-~]{1,1000}\.Tpo |/(?:usr/)?bin/(?:ba)?sh [./]{1,50}libtool {1,3}--"
_OTHER_COMMAND = r"/[!-9;-~]{1,1000}(?:ccache /[!-9;-~]{1,1000} {1,8}-[A-Za-z]|/ar qc |/ranlib [!-9;-~]{1,1000}(?!.))"
COMPILER_LINES = f"{_QUOTED_SOURCE}|{_WARNING}|{_COMMAND}|{_INCLUDED}|{_AUTOMAKE_COMMAND}|{_OTHER_COMMAND}"


class Run(NamedTuple):
    """Routine lines that follow each other, sorted into two texts of whole lines."""

    length: int
    taken: str
    passed_on: str


class RoutineLines:
    """Two patterns for the starts of lines: those that a format's `line` takes, and those that it passes on."""

    def __init__(self, taken: str, passed_on: str) -> None:
        self._taken, self._passed_on = taken, passed_on

    def __deepcopy__(self, memo: dict[int, object]) -> RoutineLines:
        return self

    def matches(self, line: str) -> bool:
        return line[-1] != " " and self._line.match(line) is not None

    def run(self, text: str, start: int, limit: int) -> Run:
        """The run that begins at `start`, which may be empty."""
        parts = self._parts.findall(text, start, limit)
        taken = "".join(map(operator.itemgetter(0), parts))
        passed_on = "".join(map(operator.itemgetter(-1), parts))
        return Run(len(taken) + len(passed_on), taken, passed_on)

    def taken_run(self, text: str, start: int, limit: int) -> Run:
        """The same, up to the first line that is passed on."""
        found = self._parts.match(text, start, limit)
        taken = found[1] if found else ""
        return Run(len(taken), taken, "")

    @functools.cached_property
    def _line(self) -> re.Pattern[str]:
        return re.compile(f"{self._taken}|{self._passed_on}")

    @functools.cached_property
    def _parts(self) -> re.Pattern[str]:
        """Any other line takes all the rest with it. So does one that ends in a space, which is yet to be trimmed."""
        rest_of_line = r".*\n(?<! \n)"
        taken = rf"(?:(?:{self._taken}){rest_of_line})*"  # this one may hold a capture
        passed_on = rf"(?:(?:{self._passed_on}){rest_of_line}){ANY_NUMBER}"
        return re.compile(rf"({taken})({passed_on})|(?s:.+)")


def count_changes(previous: str, lines: list[str]) -> int:
    """How many lines differ from the one before. A tool that repeats itself makes no progress."""
    return sum(map(operator.ne, [previous, *lines], lines))
