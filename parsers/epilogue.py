"""The lines that may follow any tool's success without meaning that other work has begun."""

from __future__ import annotations

from ebwatch.base.regex import lazy_regex

_WRAPPER = lazy_regex(
    r"\s*$"
    r"| {0,8}g?make(?:\[\d{1,3}\])?: (?:Leaving directory|Nothing to be done|.{1,500} is up to date\.$)"
    r"|Built target \S+$"
    r"|(?:real|user|sys)\s{1,8}[\dm.,]{1,20}s?$|[\d.]{1,20}user [\d.]{1,20}system |\d{1,20}inputs\+\d{1,20}outputs "
    r"|\+{1,9} exit 0$"
)
_WARNING = lazy_regex(r"(?:\S{1,500}: ){0,3}(?:\w{0,60}Warning|warning|WARNING|note): ")
_WARNING_CONTEXT = lazy_regex(r"In file included from |\S{1,500}: (?:[Ii]n (?:\w{1,20} ){0,2}function |NOTE: )")
_EXCEPTION = lazy_regex(r"[\w.]{1,100}(?:Error|Exception|Warning)\b")
_QUOTED_SOURCE = lazy_regex(r" {1,8}\d{0,7} \|| {1,30}from \S{1,500}[:,]$")


class Epilogue:
    """Judges, in order, the lines after a success: those of make and `time`, warnings, and Python's shutdown."""

    def __init__(self) -> None:
        self._in_ignored_exception = False
        self._source_line_next = False

    def accepts(self, line: str) -> bool:
        is_source_line = self._source_line_next and line.startswith("  ")
        self._source_line_next = False
        if self._in_ignored_exception:
            # The traceback ends with the exception, which is not indented.
            self._in_ignored_exception = line.startswith(("  ", "Traceback "))
            return self._in_ignored_exception or _EXCEPTION.match(line) is not None
        if line.startswith("Exception ignored "):
            self._in_ignored_exception = True
            return True
        if _WARNING.match(line):
            self._source_line_next = "Warning: " in line  # Python quotes the line that warned
            return True
        return is_source_line or bool(
            _WRAPPER.match(line) or _WARNING_CONTEXT.match(line) or _QUOTED_SOURCE.match(line)
        )
