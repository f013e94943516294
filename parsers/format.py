"""What a module in `formats` provides. Defining a subclass there is all that it takes to add a format."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import re
from collections.abc import Callable

from ebwatch.parsers import formats
from ebwatch.parsers.results import Results, Test

IsNoise = Callable[[str], bool]  # whether a line that a running test prints means nothing to any parser


class Format:
    first_characters: str | None = None  # it is shown only lines that start with one of these; None for all
    order = 50  # lower ones see a line first
    is_test_framework = False  # silenced while `results.owner` runs tests that use it
    in_plain_run = False  # set by `line` to ask for a call of `skim`
    likely_outcome: str | None = None  # of the open test, whose own output may merely end in such a word
    epilogue: re.Pattern[str] | None = None  # what its tool prints after a success; other lines withdraw that success

    def __init__(self, results: Results) -> None:
        self.results = results

    def line(self, line: str) -> str | None:
        """Return None if the line was this format's, or else the text that the next format should look at."""
        raise NotImplementedError

    def skim(self, text: str, start: int, is_noise: IsNoise) -> int:
        """Count a run of ordinary lines in bulk, exactly as `line` would, and return where the run ends."""
        return start

    def heeds(self, line: str) -> bool:
        """False only if `line` would pass this on and change nothing, while a test of another format runs.

        The answer is remembered, so it depends on the text alone, and holds unless `heeds_anything`.
        """
        return True

    def heeds_anything(self) -> bool:
        """Whether it waits for lines that it would not know by their text."""
        return False

    def peek(self, unfinished: str) -> Test | None:
        """The test that a last line without a newline begins. Changes nothing."""
        return None

    def ending(self, so_far: str | None) -> str | None:
        """How the command ended, if its output stopped here. A runner of runners overrules theirs."""
        return so_far

    def finish(self) -> None:
        """No more output will come."""


@functools.cache
def all_formats() -> tuple[type[Format], ...]:
    for module in pkgutil.iter_modules(formats.__path__):
        importlib.import_module(f"{formats.__name__}.{module.name}")
    return tuple(sorted(Format.__subclasses__(), key=lambda kind: (kind.order, kind.__name__)))
