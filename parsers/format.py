"""What a module in `formats` provides. Defining a subclass there is all that it takes to add a format."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar

from ebwatch.model import Current, Ending, Rerun
from ebwatch.parsers.results import Outcome, Results, Test
from ebwatch.parsers.routine import RoutineLines, Run
from ebwatch.parsers.runner_call import RunnerCall
from ebwatch.parsers.side_files import SideFiles
from ebwatch.samples import ProcessSample

IsNoise = Callable[[str], bool]  # whether a line that a running test prints means nothing to any parser


class Format:
    """Reads the output of one build tool or test runner, and writes what it finds to `results`."""

    first_characters: str | None = None  # it is shown only lines that start with one of these; None for all
    heeded_starts: tuple[str, ...] | None = None  # a short way to define `heeds`: by the starts of the lines
    order = 50  # lower ones see a line first
    is_test_framework = False  # silenced while `results.owner` runs tests that use it
    in_plain_run = False  # set by `line` to ask for a call of `skim`
    likely_outcome: Outcome | None = None  # of the open test, whose own output may merely end in such a word
    epilogue: re.Pattern[str] | None = None  # what its tool prints after a success; other lines withdraw that success
    side_files: SideFiles | None = None  # the logs and reports that its suites write beside the output
    command_pattern: re.Pattern[str] | None = None  # finds its tool in a command's text, so that it is asked for reruns
    has_suites = True  # if not, a rerun is asked for with a test's name in place of the suite
    progress_unit: str | None = None  # one that no other format uses; it names the tool where the command does not
    routines: ClassVar[Mapping[str, RoutineLines]] = {}  # of a build tool, by the unit of the progress that it shows

    def __init__(self, results: Results) -> None:
        self.results = results

    def line(self, line: str) -> str | None:
        """Return None if the line was this format's, or else the text that the next format should look at."""
        raise NotImplementedError

    def skim(self, text: str, start: int, is_noise: IsNoise) -> int:
        """Count a run of ordinary lines in bulk, exactly as `line` would, and return where the run ends."""
        return start

    def is_at_routine(self) -> bool:
        """False while its `routines` need more than `count_routine` does."""
        return True

    def count_routine(self, run: Run) -> None:
        """Count some of its `routines` in bulk, exactly as `line` would."""

    def heeds(self, line: str) -> bool:
        """False only if `line` would pass this on and change nothing, while a test of another format runs.

        The answer is remembered, so it depends on the text alone, and holds unless `heeds_anything`.
        A format need not define this: `line` is then tried on the text, with no way to change anything.
        """
        return self.heeded_starts is None or line.startswith(self.heeded_starts)

    def heeds_anything(self) -> bool:
        """Whether it waits for lines that it would not know by their text."""
        return False

    def peek(self, unfinished: str) -> Test | None:
        """The test that a last line without a newline begins. Changes nothing."""
        return None

    def ending(self, so_far: Ending | None) -> Ending | None:
        """How the command ended, if its output stopped here. A runner of runners overrules theirs."""
        return so_far

    def finish(self) -> None:
        """No more output will come."""

    def test_directory(self) -> str | None:
        """For a runner that `make test` may hide: where it has run tests, "" if it does not say, or None if nowhere."""
        return None

    @staticmethod
    def rerun_words(call: RunnerCall, suite: str, tests: Sequence[str]) -> list[str] | None:
        """The shell words that run the tests with these ids, or else the suite. ebwatch adds the environment."""
        return None

    @staticmethod
    def exclusion(suite: str) -> str | None:
        """The statement in an easyconfig that leaves the suite out."""
        return None

    @classmethod
    def rerun(cls, suite: str, directory: str | None, start_directory: str | None) -> Rerun | None:
        """A whole command, for want of `rerun_words`. The tests ran in `directory`, below `start_directory`."""
        return None

    @classmethod
    def suites_in_command_lines(cls, processes: Sequence[ProcessSample]) -> Sequence[Current]:
        """The suites that these processes run, for when the output does not say."""
        return ()


@functools.cache
def all_formats() -> tuple[type[Format], ...]:
    """In the order in which they see a line. With the same `order`, a subclass comes before its parent."""
    formats = importlib.import_module("ebwatch.parsers.formats")  # they are plugins, which import this module
    for module in pkgutil.iter_modules(formats.__path__):
        importlib.import_module(f"{formats.__name__}.{module.name}")
    found = {kind for kind in _subclasses(Format) if kind.line is not Format.line}  # a mere base class has no `line`
    return tuple(sorted(found, key=lambda kind: (kind.order, -len(kind.__mro__), kind.__name__)))


def all_side_files() -> list[SideFiles]:
    return [kind.side_files for kind in all_formats() if kind.side_files is not None]


def _subclasses(parent: type[Format]) -> Iterator[type[Format]]:
    for kind in parent.__subclasses__():
        yield kind
        yield from _subclasses(kind)
