"""Read a log or reports once more, for what a `Build` does not keep: the names of the tests that did not fail."""

from __future__ import annotations

import contextlib
import functools
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator

from ebwatch.follow.compressed import open_log
from ebwatch.follow.saved_reports import SavedReports
from ebwatch.outlook.names import Name, is_program, masked_name_of
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.results import BAD_OUTCOMES, LISTENER, MAX_SUITES, Outcome, Test
from ebwatch.parsers.rules import Rules

_CHUNK = 1 << 18
_SHORT = 150  # a longer name may be cut in a `Failure`
_MOST_KEPT = 100_000


class NamedResults:
    """Keeps the outcome of each test whose key ends in one of `wanted`, and counts the others."""

    def __init__(self, wanted: Collection[str], keeps_variants: bool) -> None:
        self.outcomes: dict[Name, Outcome] = {}
        self.named_in: Counter[str] = Counter()  # by suite
        self.seconds: dict[str, float] = {}  # of the tests of a runner without suites, each of which is a program
        self._wanted, self._keeps_variants = wanted, keeps_variants
        self._suite_name = functools.lru_cache(maxsize=MAX_SUITES)(
            lambda suite: masked_name_of(Test(suite, None, None), keeps_variants).suite
        )
        self._has_failed: set[Test] = set()
        self._applies: Callable[[], bool] = lambda: True

    def read_reports(self, path: str, rules: Rules) -> None:
        with self._listening():
            SavedReports(path, rules).poll(math.inf)

    def read_log(self, path: str, easyconfig: str | None, rules: Rules) -> None:
        """Of a log of several packages, only the tests of `easyconfig` count."""
        parser, tail = LogParser(rules, skim=False), open_log(path)
        self._applies = lambda: easyconfig is None or parser.session.package.name in (None, easyconfig)
        with self._listening():
            while data := tail.read(_CHUNK):
                parser.feed(data)
            parser.finish()

    def result(self, test: Test, outcome: Outcome) -> None:
        if not self._applies():
            return
        if test not in self._has_failed:  # a retry is no further test
            self.named_in[self._suite_name(test.suite)] += 1
        if outcome in BAD_OUTCOMES and len(self._has_failed) < _MOST_KEPT:
            self._has_failed.add(test)
        last = (test.id or "").rpartition(".")[2]
        if last.isidentifier() and len(last) < _SHORT and last not in self._wanted:
            return  # most of a million tests, without the cost of a whole name
        name = masked_name_of(test, self._keeps_variants)
        if name.key[-1] in self._wanted and (outcome != "skipped" or name not in self.outcomes):
            self.outcomes[name] = outcome

    def time(self, test: Test, seconds: float) -> None:
        if is_program(*test) and self._applies() and len(self.seconds) < _MOST_KEPT:
            self.seconds[masked_name_of(test).id] = seconds

    @contextlib.contextmanager
    def _listening(self) -> Iterator[None]:
        token = LISTENER.set(self)
        try:
            yield
        finally:
            LISTENER.reset(token)
