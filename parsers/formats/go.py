"""`go test`. With -v it names every test. Without, it names the tests that fail and the packages that pass."""

from __future__ import annotations

from collections import Counter

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import MAX_FAILURES, MAX_RUNNING, FailedTest, Outcome, Results, Test

_STARTS = ("=== RUN  ", "--- PASS: ", "--- FAIL: ", "--- SKIP: ", "ok  ", "FAIL\t", "FAIL  ", "?   ", "panic: ")
_EVENT = lazy_regex(r"=== (RUN|PAUSE|CONT|NAME) {1,3}(\S+)$")
_RESULT = lazy_regex(r" {0,40}--- (PASS|FAIL|SKIP): (\S+) \([\d.]{1,20}s\)$")
_PACKAGE = lazy_regex(r"(ok|FAIL|\?)\s{1,8}(\S{1,300})\s{1,8}(\d{1,9}\.\d{3}s|\(cached\)|\[[a-z ]{1,30}\])")
_LOGGED = lazy_regex(r" {4,40}\S{1,200}\.go:\d{1,9}: ?")
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


class GoTest(Format):
    """Counts Go's tests and subtests. Each package is a suite."""

    first_characters = "=- oF?pf"
    heeded_starts = _STARTS
    order = 2

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._done = 0
        self._begin_package()

    def _begin_package(self) -> None:
        self._seen: Counter[Outcome] = Counter()
        self._failed: dict[str, FailedTest] = {}
        self._logged: dict[str, str] = {}  # the last message of each test that has not passed
        self._current: str | None = None  # the test that prints
        self._panic = ""

    def line(self, line: str) -> str | None:
        if self._current is None and not line.startswith(_STARTS):
            return line
        results = self.results
        if results.in_test_of_another(self):
            return line
        if event := _EVENT.match(line):
            self._event(event[1], event[2])
        elif result := _RESULT.match(line):
            self._result(result[2], _OUTCOMES[result[1]])
        elif package := _PACKAGE.match(line):
            self._end_package(package[1], package[2], package[3])
            return line if package[3].endswith("failed]") else None
        else:
            self._printed(line)
            return line
        return None

    def heeds_anything(self) -> bool:
        return self._current is not None

    def _event(self, word: str, name: str) -> None:
        results, self._current = self.results, name
        if word == "PAUSE":
            results.running.pop(_slot(name), None)
        elif word != "NAME":
            results.start(Test(None, name, name), _slot(name))
            results.owner = self

    def _result(self, name: str, outcome: Outcome) -> None:
        results, self._current = self.results, name
        failed = results.finish_test(Test(None, name, name), outcome, _slot(name))
        if not results.running:
            results.owner = None
        self._seen[outcome] += 1
        self._done += 1
        results.progress = Progress(self._done, None, "tests")
        if failed is not None and len(self._failed) < MAX_FAILURES:
            self._failed[name] = failed
            self._explain(name, self._logged.get(name, ""))
        else:
            self._logged.pop(name, None)

    def _printed(self, line: str) -> None:
        if line.startswith(("panic: ", "fatal error: ")) and not self._panic:
            self._panic = line
        elif not (_LOGGED.match(line) or line.lstrip().startswith("Error: ")):  # the second is testify's
            return
        name = self._current
        if name in self._failed:
            self._explain(name, line)
        elif name is not None and len(self._logged) < MAX_RUNNING:
            self._logged[name] = line

    def _explain(self, name: str, reason: str) -> None:
        """A test fails with its subtests, and has no message of its own then."""
        while name and reason:
            if name in self._failed:
                self.results.give_reason(self._failed[name], reason)
            name = name.rpartition("/")[0]

    def _end_package(self, word: str, package: str, remark: str) -> None:
        results = self.results
        if word == "FAIL" and remark.endswith("failed]"):  # the error rules explain a package that does not build
            results.count("errors", 1, package)
        elif word == "FAIL":
            self._blame_unfinished_tests(package)
        elif word == "ok" and not self._seen:
            results.count("passed", 1, package)
            results.partial = True
        for outcome, number in self._seen.items():
            results.count(outcome, -number)
            results.count(outcome, number, package)
        for failed in self._failed.values():
            results.move(failed, package)
        results.running.clear()
        results.owner = None
        results.forget_printed()
        ending = results.ending
        results.advance()
        if word == "?":
            results.end(ending, self)
        else:
            results.end("succeeded" if word == "ok" else "failed", self)
        self._begin_package()

    def _blame_unfinished_tests(self, package: str) -> None:
        results = self.results
        outcome: Outcome = "timed_out" if self._panic.startswith("panic: test timed out") else "crashed"
        unfinished = [test._replace(suite=package) for test in results.running.values()]
        if self._failed and outcome == "crashed":
            unfinished = []  # the test that panicked has been reported
        elif not unfinished:
            unfinished = [Test(package, None, None)]
        if outcome == "crashed" and (self._panic or not results.running):
            outcome = "errors"  # so that the words of the panic are the message
        for test in unfinished:
            if failed := results.finish_test(test, outcome):
                results.give_reason(failed, self._panic)


def _slot(name: str) -> str:
    return f"go {name}"
