"""Python's unittest, verbose or with dots, and xmlrunner's variant of it."""

from __future__ import annotations

import functools
import re
from collections import Counter
from itertools import islice

from ebwatch.base.regex import ANY_NUMBER, lazy_regex
from ebwatch.model import Ending
from ebwatch.parsers.format import Format, IsNoise
from ebwatch.parsers.formats.python_reruns import unittest_words
from ebwatch.parsers.look_ahead import LookAhead
from ebwatch.parsers.results import BAD_OUTCOMES, LISTENER, Outcome, Results, Test
from ebwatch.parsers.runners import program_pattern
from ebwatch.parsers.short_traceback import capture_traceback

_NAME = r"(\w{1,300}) \(([\w.<>]{1,400})\)"
_SUBTEST = r"((?: \[.{0,200}?\])?(?: \(\w+=.{0,200}?\))?)"
_START = lazy_regex(rf" {{0,2}}{_NAME}{_SUBTEST}(?: \.\.\.(?: |$)|$)")
_CUT_START = lazy_regex(r" {0,2}(test\w{0,300})(?: (?:\([\w.<>]*\)?[ .]{0,4})?)?$")
_HEADER = lazy_regex(rf"(FAIL|ERROR)(?: \[[\d.]+s\])?: {_NAME}(.{{0,400}})")
_VERDICT = lazy_regex(
    r"(ok|FAIL|ERROR|expected failure|unexpected success|skip(?=ped ['\"]|ped$|: ))(?:ped.*|: .*| \([\d.]+s\))?$"
)
_GLUED_VERDICT = lazy_regex(r"(ok|FAIL|ERROR)(?: \([\d.]+s\))?$")
_RAN = lazy_regex(r"Ran (\d{1,12}) tests? in (\d{1,12}(?:\.\d+)?)s$")
_RESULT = lazy_regex(r"(OK|FAILED|NO TESTS RAN)(?: \(((?:[a-zA-Z ]+=\d{1,12}(?:, )?)+)\))?$")
_OUTCOMES: dict[str, Outcome] = {
    "ok": "passed",
    "FAIL": "failed",
    "ERROR": "errors",
    "skip": "skipped",
    "expected failure": "xfailed",
    "unexpected success": "xpassed",
}
_SUMMARY_KEYS: dict[str, Outcome] = {
    "failures": "failed",
    "errors": "errors",
    "skipped": "skipped",
    "expected failures": "xfailed",
    "unexpected successes": "xpassed",
}
_ENDINGS: dict[str, Ending] = {"OK": "succeeded", "FAILED": "failed"}
_FIXTURES = ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule")

_PASSED_END = ") ... ok"
_SKIPPED = ") ... skipped '"
# This skips the lines of plain passes. For any other test, its group is the text from the name up to the next test.
# Such texts repeat, so each is read only once. At a line that is no test, the group takes all the remaining text.
_RESULT_TEXT = lazy_regex(
    rf"(?:test(?! [^(]).*\n(?<=\) \.\.\. ok\n)){ANY_NUMBER}"
    r"(?:(?:test|  test)[0-9A-Z_a-z]{0,296} \([0-9A-Z_a-z.]{1,400}\)|)"
    r"((?<=\)).*\n(?:(?=test|  test)|(?:(?!test|  test|[-=]).*\n){1,16}(?=test|  test))|(?s:.*))"
)
_LONGEST_RESULT_TEXT = 4000
_OWN_STARTS = ("FAIL", "ERROR", "Ran ", "OK", "NO TESTS", "=", "-")


class Unittest(Format):
    """Counts unittest's tests, and keeps the tracebacks of those that fail."""

    order = 10
    rerun_words = staticmethod(unittest_words)
    command_pattern = program_pattern("unittest")
    is_test_framework = True
    epilogue = lazy_regex(r"Generating XML reports|Generated XML report: |Destroying test database ")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._look_ahead = LookAhead()
        self._reset()

    def _reset(self) -> None:
        self._open: Test | None = None
        self._docstring_next = False
        self.likely_outcome = None
        self._seen: Counter[Outcome] = Counter()
        self._listed: Counter[Outcome] = Counter()
        self._failed_tests = 0  # a test with failed subtests is listed once for each; a fixture is no test
        self._last_listed: tuple[str, str] | None = None
        self._started = 0
        self._skipped_parts = 0  # fixtures and subtests, which `skipped=` counts and `Ran` does not
        self._ran: int | None = None
        self._seconds: float | None = None
        self._process = self.results.processes

    def line(self, line: str) -> str | None:
        self.in_plain_run = False
        if self._process != self.results.processes:
            self._reset()
        first = line[0]
        if first == "t" and line.startswith("test") and (outcome := _plain_outcome(line)):
            self._plain(line, outcome)
            return None
        if " (" in line and (start := _START.match(line)) and _is_start(start):
            return self._start(start)
        if self._open is not None and self._verdict(line):
            return None
        if first not in "FERON=-":
            return line
        if first in "FE" and (header := _HEADER.match(line)):
            self._list_failure(header)
        elif first == "R" and (ran := _RAN.match(line)):
            self._close_open_test()
            self._ran, self._seconds = int(ran[1]), float(ran[2])
            self.results.capture(None)
        elif self._ran is not None and (result := _RESULT.match(line)):
            self._close(result[1], result[2] or "")
        elif first in "=-" and line == first * 70:
            self._close_open_test()
        else:
            return line
        return None

    def skim(self, text: str, start: int, is_noise: IsNoise) -> int:
        results = self.results
        names_matter = results.suite is None and any(name is not None for name in results.summarised)
        if self._open is not None or names_matter or not results.can_count_in_bulk(results.suite):
            return start
        if not text.startswith(("test", "  test"), start) or (limit := self._look_ahead.end(text, start)) == start:
            return start
        *result_texts, rest, _ = _RESULT_TEXT.findall(text, start, limit)
        numbers, stop = Counter(result_texts), limit - len(rest)
        outcomes = {}
        for result_text in numbers:  # in the order in which they first occur
            result = _read_result(result_text) if len(result_text) <= _LONGEST_RESULT_TEXT else None
            if result is None or not all(map(is_noise, result[1])):
                del result_texts[result_texts.index(result_text) :]
                stop = next(islice(_RESULT_TEXT.finditer(text, start, limit), len(result_texts), None)).start(1)
                numbers = Counter(result_texts)
                break
            outcomes[result_text] = result[0]
        stop = max(start, text.rfind("\n", start, stop) + 1)
        self._look_ahead.took(stop - start, was_stopped=limit - stop > _LONGEST_RESULT_TEXT // 4)
        # The last test is left to `line`, which takes its name and what it printed.
        end = max(text.rfind("\ntest", start, stop), start - 1)
        end = max(text.rfind("\n  test", max(start, end), stop), end) + 1
        if end == start:
            return start
        last_is_one_line = text.find("\n", end) == stop - 1
        if not (last_is_one_line and text[end] == "t" and text.endswith(f"{_PASSED_END}\n", end, stop)):
            numbers[result_texts[-1]] -= 1  # it is no plain pass, so it is among the result texts
        self._count_run(_count_lines(text[start:end]), numbers, outcomes)
        return end

    def _count_run(self, lines: int, numbers: Counter[str], outcomes: dict[str, Outcome]) -> None:
        """Both mappings are by result text. Each line that is in no such text is a plain pass."""
        counts, passes = dict.fromkeys(outcomes.values(), 0), lines
        for result_text, number in numbers.items():
            passes -= number * result_text.count("\n")
            counts[outcomes[result_text]] += number
        for outcome, number in counts.items():
            self._count_plain(outcome, number)
        self._count_plain("passed", passes)

    def heeds(self, line: str) -> bool:
        return False  # only its own `skim` asks, and that has read the line

    def peek(self, unfinished: str) -> Test | None:
        if (start := _START.match(unfinished)) and _is_start(start):
            return self._test(start[1], start[2])
        cut = _CUT_START.match(unfinished)
        if cut and (self.results.last_test or " (" in unfinished):
            return Test(self.results.suite, cut[1], cut[1])
        return None

    def finish(self) -> None:
        if self._process == self.results.processes:
            self.results.count_at_least(self._seen, self._listed)
            self._reset()

    def _plain(self, line: str, outcome: Outcome) -> None:
        self._close_open_test()
        results = self.results
        results.forget_printed()
        name, _, rest = line.partition(" (")
        results.last_test = self._test(name[:300], rest.partition(")")[0])
        results.summarised.discard(results.suite)
        self._count_plain(outcome, 1)
        if listener := LISTENER.get():
            listener.result(results.last_test, outcome)
        self.in_plain_run = True

    def _count_plain(self, outcome: Outcome, number: int) -> None:
        self._started += number
        self._seen[outcome] += number
        self.results.count(outcome, number)
        self.results.advance(number)

    def _test(self, name: str, where: str, subtest: str = "") -> Test:
        module, _, owner = where.removesuffix(f".{name}").rpartition(".")
        suite = self.results.suite or (module if module not in ("", "main", "__main__") else None)
        return Test(suite, name, f"{owner}.{name}{subtest}")

    def _start(self, start: re.Match[str]) -> str | None:
        while True:
            self._close_open_test()
            name, subtest, rest = start[1], start[3], start.string[start.end() :]
            if not subtest and name not in _FIXTURES:
                self._started += 1
            elif rest.startswith("skip"):
                self._skipped_parts += 1
            self._open = self._test(name, start[2], subtest)
            self._docstring_next = " ..." not in start[0]
            self.results.start(self._open)
            # Up to Python 3.10, a test with failed subtests gets no verdict and the next starts on its line.
            following = _START.match(start.string, start.end())
            if following is None or not _is_start(following):
                return None if not rest or self._verdict(rest) else rest
            start = following

    def _verdict(self, line: str) -> bool:
        if self.results.running.get(None) is not self._open:  # another format saw the process end
            self._open = None
            return False
        if self._docstring_next and " ... " in line:
            self._docstring_next = False
            line = _after_docstring(line)
        if verdict := _VERDICT.match(line):
            self._record(_OUTCOMES[verdict[1]])
            return True
        self.likely_outcome = _glued_outcome(line)
        return False

    def _record(self, outcome: Outcome) -> None:
        assert self._open is not None
        self._seen[outcome] += 1
        # Without a runner of suites, only failures are filed under their module: `skim` does not read names.
        filed = self._open if outcome in ("failed", "errors") else self._open._replace(suite=self.results.suite)
        self.results.record(filed, outcome)
        self.in_plain_run = True
        self._open = self.likely_outcome = None

    def _close_open_test(self) -> None:
        """Something else has begun, so the open test is over."""
        if self._open is not None and self.results.running.get(None) is self._open:
            if self.likely_outcome:
                self._record(self.likely_outcome)
            self.results.running.pop(None, None)
        self._open = self.likely_outcome = None

    def _list_failure(self, header: re.Match[str]) -> None:
        self._close_open_test()
        outcome, name, where = _OUTCOMES[header[1]], header[2], header[3]
        self._listed[outcome] += 1
        if name not in _FIXTURES and (name, where) != self._last_listed:
            self._failed_tests += 1
        self._last_listed = (name, where)
        capture_traceback(self.results, self.results.failure(self._test(name, where, header[4].rstrip()), outcome))

    def _close(self, word: str, details: str) -> None:
        assert self._ran is not None
        summary = dict.fromkeys(_SUMMARY_KEYS.values(), 0)
        for key, _, number in (item.partition("=") for item in details.split(", ")):
            if key in _SUMMARY_KEYS:
                summary[_SUMMARY_KEYS[key]] = int(number)
        unlisted = max(0, summary["failed"] + summary["errors"] - sum(self._listed.values()))
        others = summary["skipped"] - self._skipped_parts + summary["xfailed"] + summary["xpassed"]
        # Python 3.12.1 leaves skipped tests out of `Ran`.
        ran = self._started if self._started == self._ran + summary["skipped"] - self._skipped_parts else self._ran
        summary["passed"] = max(0, ran - self._failed_tests - unlisted - others)
        if ran < self._started:  # lines of an earlier run that crashed are in `_seen`, and not in this summary
            summary = {outcome: max(number, self._seen[outcome]) for outcome, number in summary.items()}
        results = self.results
        results.reconcile(self._seen, summary)
        results.advance()
        results.summarise(results.suite, summary["failed"] + summary["errors"], self._seconds)
        results.end(_ENDINGS.get(word), self)
        self._reset()


def _is_start(start: re.Match[str]) -> bool:
    """`word (word)` is common in any output; a test has a test's name, or a dotted class and the three dots."""
    return start[1].startswith(("test", *_FIXTURES)) or ("." in start[2] and " ..." in start[0])


def _plain_outcome(line: str) -> Outcome | None:
    """The outcome of a line that holds a whole test which did not fail."""
    if line[4:5] == " " and line[5:6] != "(":  # such as Rust's `test src/lib.rs - add (line 3) ... ok`
        return None
    if line.endswith(_PASSED_END):
        return "passed"
    return "skipped" if line.endswith("'") and _SKIPPED in line else None


def _after_docstring(line: str) -> str:
    return line.partition(" ... ")[2] if " ... skip" in line else line.rpartition(" ... ")[2]


def _glued_outcome(line: str) -> Outcome | None:
    glued = _GLUED_VERDICT.search(line, max(0, len(line) - 30))
    return _OUTCOMES[glued[1]] if glued else None


def _count_lines(text: str) -> int:
    data = text.encode()
    return len(data) - len(data.replace(b"\n", b""))  # this uses memchr, and takes half the time of `count`


@functools.lru_cache(maxsize=512)
def _read_result(result_text: str) -> tuple[Outcome, tuple[str, ...]] | None:
    """The outcome that follows a test's name, and the lines that other formats would see. None if it is not simple."""
    first, *later = result_text[:-1].split("\n")
    if first and (not first.startswith(" ... ") or (first.endswith(" ") and first != " ... ")):
        return None
    rest, docstring_next = first[len(" ... ") :], not first
    lines = [line for line in (rest, *later) if line]
    outcome, is_over = None, False
    for line in lines:
        if is_over or line.startswith(_OWN_STARTS) or ((start := _START.match(line)) and _is_start(start)):
            return None
        if docstring_next and " ... " in line:
            docstring_next, line = False, _after_docstring(line)
        verdict = _VERDICT.match(line)
        outcome, is_over = _OUTCOMES[verdict[1]] if verdict else _glued_outcome(line), verdict is not None
    plain = _plain_outcome(f"){first}")
    if outcome is None or outcome in BAD_OUTCOMES or (plain and (later or plain != outcome)):
        return None
    return outcome, () if is_over and lines == [rest] else tuple(lines)
