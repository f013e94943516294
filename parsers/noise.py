"""Decide which lines mean nothing to any format, so that a run of tests that prints them can be counted in bulk."""

from __future__ import annotations

import re
from collections.abc import Sequence
from types import MethodType
from typing import Any, NoReturn

from ebwatch.base.regex import LazyRegex
from ebwatch.parsers.format import Format

_MAX_REMEMBERED = 256
_TEST_LINE_STARTS = "t "  # the text after a test's name goes to the formats that want the start of the whole line
_IMMUTABLE = (type(None), int, float, str, bytes, re.Pattern, LazyRegex)


class NoiseFilter:
    """Asks the formats that define `heeds`, and tries the others' `line`."""

    def __init__(self, formats: Sequence[Format]) -> None:
        self._asked = [one for one in formats if _defines_heeds(type(one))]
        self._tried = [one for one in formats if one not in self._asked]
        self._waiting = [one for one in formats if type(one).heeds_anything is not Format.heeds_anything]
        self._unheeded: set[str] = set()

    def is_noise(self, line: str) -> bool:
        """Whether the line, printed by a running test, would mean nothing to any format."""
        for one in self._waiting:
            if one.heeds_anything():
                return False
        if line not in self._unheeded:
            if any(one.heeds(line) for one in self._asked):
                return False
            if len(self._unheeded) >= _MAX_REMEMBERED:
                self._unheeded.clear()
            self._unheeded.add(line)
        return not self._tried or all(_ignores(one, line) for one in self._tried)


def _defines_heeds(kind: type[Format]) -> bool:
    """A `heeds` that is inherited says nothing about a `line` that has replaced the parent's."""
    for parent in kind.__mro__:
        if "heeds" in vars(parent) or "heeded_starts" in vars(parent):
            return True
        if "line" in vars(parent):
            break
    return False


def _ignores(format_: Format, line: str) -> bool:
    """Whether `line` passes the text on without looking at the results or changing anything."""
    wanted = format_.first_characters
    if wanted is not None and not any(first in wanted for first in line[0] + _TEST_LINE_STARTS):
        return True
    try:
        return bool(_ReadOnlyFormat(format_).line(line) == line)
    except (_Refused, Exception):  # a real bug is reported when the line is read in the ordinary way
        return False


class _Refused(BaseException):
    """The format used something that can change. It is no Exception, so that the format does not catch it."""


def _refuse(*_: object) -> NoReturn:
    raise _Refused


class _NoResults:
    """Stands in for `results`, which change with every test."""

    __getattribute__ = __setattr__ = __delattr__ = _refuse


class _ReadOnlyFormat:
    """Stands in for a format's `self`. It offers the methods and the immutable values, and refuses all else."""

    def __init__(self, real: Format) -> None:
        object.__setattr__(self, "real", real)

    def __getattribute__(self, name: str) -> Any:
        real = object.__getattribute__(self, "real")
        if name == "results":
            return _NoResults()
        if name == "__class__":  # for super()
            return type(real)
        if isinstance(getattr(type(real), name, None), property):
            _refuse()
        value = getattr(real, name)
        if isinstance(value, MethodType) and value.__self__ is real:
            return MethodType(value.__func__, self)
        return value if _is_immutable(value) else _refuse()

    def __setattr__(self, name: str, value: object) -> None:
        if getattr(self, name) is not value:
            _refuse()

    __delattr__ = _refuse


def _is_immutable(value: object) -> bool:
    if isinstance(value, (tuple, frozenset)):
        return all(map(_is_immutable, value))
    return isinstance(value, _IMMUTABLE)
