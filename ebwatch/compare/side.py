"""The results of one build, arranged so that a test of the other build can be looked up in them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ebwatch.base.units import plural
from ebwatch.compare.named_results import NamedResults
from ebwatch.compare.result import Kind, SideSummary
from ebwatch.model import Build, Failure, FlakyTest, Suite
from ebwatch.outlook.completeness import ended_suites, tests_finished
from ebwatch.outlook.names import Key, Name, name_of, suite_name
from ebwatch.parsers.findings import add_tests
from ebwatch.parsers.results import MAX_FAILURES
from ebwatch.render.phrases import fraction
from ebwatch.store.history import software_of

UNEXPLAINED = "failed, and the output names no test"


class Side:
    """One of the two builds that are compared."""

    def __init__(self, label: str, target: str, kind: Kind, build: Build, keeps_variants: bool) -> None:
        self.label, self.target, self.kind, self.build = label, target, kind, build
        self.named = NamedResults((), keeps_variants)
        self.failed: dict[Name, Failure] = {}
        self.subtests: Counter[str] = Counter()  # by suite: the failures that a log counts beside their test
        for failure in _with_failed_suites(build):
            name = name_of(failure.suite, failure.test, failure.id, keeps_variants)
            self.failed.setdefault(name, failure)
            if (failure.id or "").startswith(f"{name.id} "):
                self.subtests[name.suite] += 1
        flaky = {name_of(one.suite, one.test, one.id, keeps_variants): one for one in build.flaky_tests}
        self.flaky: dict[Name, FlakyTest] = {name: one for name, one in flaky.items() if name not in self.failed}
        self.is_finished = _is_finished(kind, build)
        self.is_list_cut = len(build.failures) >= MAX_FAILURES

        ended = self._ended_suite_names()
        self.suites: dict[Key, Suite] = {}
        self._cut_short: set[str] = set()
        for suite in build.suites:
            name = Name(suite_name(suite.name, keeps_variants), "")
            self.suites[name.key] = _add_variant(self.suites.get(name.key), replace(suite, name=name.suite))
            if suite.name not in ended:
                self._cut_short.add(name.suite)
        self._suites_by_end = index(Name(suite.name, "") for suite in self.suites.values())

        # `pytest -q` and unittest name a suite only for its failures.
        self.counts_by_suite = sum(suite.tests.passed for suite in build.suites) >= build.tests.passed

    def _ended_suite_names(self) -> set[str]:
        build = self.build
        running = [] if self.is_finished else [one.suite for one in build.current]
        if not self.is_finished and self.kind != "reports":  # it may have stopped in the last one, between two tests
            running += [suite.name for suite in build.suites[-1:]]
        return {suite.name for suite in ended_suites(build.suites, build.failures, running)}

    @property
    def software(self) -> str | None:
        return self.build.easyconfig and software_of(self.build.easyconfig)

    @property
    def unnamed_failures(self) -> int:
        return max(0, self.build.tests.bad - len(self.build.failures))

    def has_ended(self, suite: Suite) -> bool:
        return suite.name not in self._cut_short

    def has_suite(self, name: str) -> bool:
        return Name(name, "").key in self.suites

    def find_suite(self, name: str, origin: Side) -> Suite | None:
        """The suite here that is called `name` in `origin`."""
        found = self.match(Name(name, ""), origin, self._suites_by_end) if name else None
        return found and self.suites[found.key]

    def match(self, name: Name, origin: Side, names: Index) -> Name | None:
        """The one of this side's `names` that is called `name` in `origin`.

        A log and a report may give more or less of the path, so one name may be only the end of the other.
        """
        key = name.key
        alike = names.get(key[-1], {})
        if key in alike:
            return alike[key]
        found = [
            one
            for other, one in alike.items()
            if _one_ends_with_other(key, other) and self._may_be_same(one, name, origin)
        ]
        return found[0] if len(found) == 1 else None

    def _may_be_same(self, own: Name, other: Name, origin: Side) -> bool:
        if own.suite and other.suite:  # `test_nn` is not `distributed/test_nn` if a side has both
            is_same = Name(own.suite, "").key == Name(other.suite, "").key
            return is_same or not (self.has_suite(other.suite) or origin.has_suite(own.suite))
        if other.suite and self.suites:  # go names a package only after its tests
            return self.find_suite(other.suite, origin) is not None
        return bool(own.suite or other.suite)

    def summary(self) -> SideSummary:
        build, notes = self.build, tuple(self._why_partial())
        notes_of_build = build.notes if self.kind != "log" or build.tests.partial else ()
        return SideSummary(
            self.target,
            self.kind,
            build.easyconfig,
            build.state,
            build.tests,
            self.is_finished,
            bool(notes),
            (*notes, *notes_of_build),
        )

    def _why_partial(self) -> Iterator[str]:
        build = self.build
        if not self.is_finished and self.kind != "reports":
            where = f" ({fraction(build.progress)})" if build.progress else ""
            yield f"Its tests were not seen to reach their end{where}."
        if build.tests.partial:
            yield "Some of its results could not be seen."
        if self.unnamed_failures:
            why = f"ebwatch lists at most {MAX_FAILURES:,}" if self.is_list_cut else "its output does not name them"
            yield f"It counts {plural(self.unnamed_failures, 'more failure')} than are compared, since {why}."


Index = dict[str, dict[Key, Name]]


def index(names: Iterable[Name]) -> Index:
    """By the last part of their keys."""
    found: Index = {}
    for name in names:
        key = name.key
        found.setdefault(key[-1], {})[key] = name
    return found


def _one_ends_with_other(one: Key, other: Key) -> bool:
    shorter = min(len(one), len(other))
    return one[-shorter:] == other[-shorter:]


def _with_failed_suites(build: Build) -> Iterator[Failure]:
    yield from build.failures
    if len(build.failures) >= MAX_FAILURES:  # the failures of a suite may be among those that were left out
        return
    listed = {failure.suite for failure in build.failures}
    for suite in build.suites:
        if suite.state == "failed" and suite.name not in listed:
            yield Failure(suite.name, None, "error", UNEXPLAINED)


def _is_finished(kind: Kind, build: Build) -> bool:
    if kind == "reports":
        return not build.tests.partial
    steps = [step.name for step in build.steps]
    return tests_finished(build.state, steps, build.progress, build.tests, build.suites)


def _add_variant(earlier: Suite | None, suite: Suite) -> Suite:
    if earlier is None:
        return suite
    seconds = None if earlier.seconds is None or suite.seconds is None else earlier.seconds + suite.seconds
    worst = earlier if earlier.state != "passed" else suite
    return replace(worst, tests=add_tests([earlier.tests, suite.tests]), seconds=seconds)
