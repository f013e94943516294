"""Python's unittest, verbose or with dots, and xmlrunner's variant of it."""

from __future__ import annotations

import re
from collections import Counter

from ebwatch.parsers.format import Format
from ebwatch.parsers.results import Results, Test

_NAME = r"(\w{1,300}) \(([\w.<>]{1,400})\)"
_SUBTEST = r"((?: \[.{0,200}?\])?(?: \(\w+=.{0,200}?\))?)"
_START = re.compile(rf" {{0,2}}{_NAME}{_SUBTEST}(?: \.\.\.(?: |$)|$)")
_CUT_START = re.compile(r" {0,2}(test\w{0,300})(?: (?:\([\w.<>]*\)?[ .]{0,4})?)?$")
_HEADER = re.compile(rf"(FAIL|ERROR)(?: \[[\d.]+s\])?: {_NAME}(.{{0,400}})")
_VERDICT = re.compile(
    r"(ok|FAIL|ERROR|expected failure|unexpected success|skip(?=ped ['\"]|ped$|: ))(?:ped.*|: .*| \([\d.]+s\))?$"
)
_GLUED_VERDICT = re.compile(r"(ok|FAIL|ERROR)(?: \([\d.]+s\))?$")
_RAN = re.compile(r"Ran (\d{1,12}) tests? in [\d.]+s$")
_RESULT = re.compile(r"(OK|FAILED|NO TESTS RAN)(?: \(((?:[a-zA-Z ]+=\d{1,12}(?:, )?)+)\))?$")
_OUTCOMES = {
    "ok": "passed",
    "FAIL": "failed",
    "ERROR": "errors",
    "skip": "skipped",
    "expected failure": "xfailed",
    "unexpected success": "xpassed",
}
_SUMMARY_KEYS = {
    "failures": "failed",
    "errors": "errors",
    "skipped": "skipped",
    "expected failures": "xfailed",
    "unexpected successes": "xpassed",
}
_FIXTURES = ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule")

_PASSED_END = ") ... ok"
_SKIPPED = ") ... skipped '"
# Both start with a literal, which lets the regex engine skip ahead at memory speed.
_RUN_END = re.compile(r"\n(?:(?!test)|(?<!\) \.\.\. ok\n)(?<!'\n))")
_SKIPPED_LINE = re.compile(r"\) \.\.\. skipped '[^\n]*")


class Unittest(Format):
    order = 10
    is_test_framework = True

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._unskimmed = 0  # plain lines to be read one by one
        self._reset()

    def _reset(self) -> None:
        self._open: Test | None = None
        self._docstring_next = False
        self.likely_outcome = None
        self._seen: Counter[str] = Counter()
        self._listed: Counter[str] = Counter()
        self._failed_tests = 0  # a test with failed subtests is listed once for each; a fixture is no test
        self._last_listed: tuple[str, str] | None = None
        self._started = 0
        self._skipped_parts = 0  # fixtures and subtests, which `skipped=` counts and `Ran` does not
        self._ran: int | None = None
        self._process = self.results.processes

    def line(self, line: str) -> str | None:
        self.in_plain_run = False
        if self._process != self.results.processes:
            self._reset()
        if line.startswith("test") and (outcome := _plain_outcome(line)):
            self._plain(line, outcome)
            return None
        if " (" in line and (start := _START.match(line)) and self._is_start(start):
            return self._start(start)
        if self._open is not None and self._verdict(line):
            return None
        first = line[0]
        if first in "FE" and (header := _HEADER.match(line)):
            self._list_failure(header)
        elif first == "R" and (ran := _RAN.match(line)):
            self._settle()
            self._ran = int(ran[1])
            self.results.capture(None)
        elif self._ran is not None and (result := _RESULT.match(line)):
            self._close(result[1], result[2] or "")
        elif first in "=-" and line == first * 70:
            self._settle()
        else:
            return line
        return None

    def skim(self, text: str, start: int) -> int:
        if self._unskimmed:
            self._unskimmed -= 1
            return start
        stop = _RUN_END.search(text, start - 1)
        assert stop is not None, "the text ends in a newline with no test after it"
        # The line that ends at `stop` may be of any kind, so it is left to `line`.
        end = text.rfind("\n", start, stop.start()) + 1
        end = text.rfind("\n", start, end - 1) + 1 if end else 0  # and so is the last plain one, to be `last_test`
        if end <= start:
            return start
        skipped, lines = _SKIPPED_LINE.findall(text, start, end), text.count("\n", start, end)
        regular = len(skipped) == text.count("'\n", start, end) and all(found[-1] == "'" for found in skipped)
        if not regular or _plain_outcome(text[end : text.find("\n", end)]) is None:
            self._unskimmed = lines  # or else each line of the run would search all the rest
            return start
        self._count_plain("passed", lines - len(skipped))
        self._count_plain("skipped", len(skipped))
        return end

    def peek(self, unfinished: str) -> Test | None:
        if (start := _START.match(unfinished)) and self._is_start(start):
            return self._test(start[1], start[2])
        cut = _CUT_START.match(unfinished)
        if cut and (self.results.last_test or " (" in unfinished):
            return Test(self.results.suite, cut[1], cut[1])
        return None

    def finish(self) -> None:
        if self._process != self.results.processes:
            return
        # An excerpt may hold the list of failures without the lines before it or the summary after it.
        self.results.reconcile(
            self._seen, {outcome: max(n, self._seen[outcome]) for outcome, n in self._listed.items()}
        )
        self._reset()

    def _plain(self, line: str, outcome: str) -> None:
        self._settle()
        results = self.results
        results.forget_printed()
        name, _, rest = line.partition(" (")
        results.last_test = self._test(name[:300], rest.partition(")")[0])
        results.summarised.discard(results.suite)
        self._count_plain(outcome, 1)
        self.in_plain_run = True

    def _count_plain(self, outcome: str, number: int) -> None:
        self._started += number
        self._seen[outcome] += number
        self.results.count(outcome, number)
        self.results.advance(number)

    def _test(self, name: str, where: str, subtest: str = "") -> Test:
        module, _, owner = where.removesuffix(f".{name}").rpartition(".")
        suite = self.results.suite or (module if module not in ("", "main", "__main__") else None)
        return Test(suite, name, f"{owner}.{name}{subtest}")

    @staticmethod
    def _is_start(start: re.Match[str]) -> bool:
        """`word (word)` is common in any output; a test has a test's name, or a dotted class and the three dots."""
        return start[1].startswith(("test", *_FIXTURES)) or ("." in start[2] and " ..." in start[0])

    def _start(self, start: re.Match[str]) -> str | None:
        while True:
            self._settle()
            name, subtest, rest = start[1], start[3], start.string[start.end() :]
            is_part = bool(subtest) or name in _FIXTURES
            self._started += not is_part
            self._skipped_parts += is_part and rest.startswith("skip")
            self._open = self._test(name, start[2], subtest)
            self._docstring_next = " ..." not in start[0]
            self.results.start(self._open)
            # Up to Python 3.10, a test with failed subtests gets no verdict and the next starts on its line.
            following = _START.match(start.string, start.end())
            if following is None or not self._is_start(following):
                return None if not rest or self._verdict(rest) else rest
            start = following

    def _verdict(self, line: str) -> bool:
        if self.results.running.get(None) is not self._open:  # another format saw the process end
            self._open = None
            return False
        if self._docstring_next and " ... " in line:
            self._docstring_next = False
            line = line[(line.find if " ... skip" in line else line.rfind)(" ... ") + len(" ... ") :]
        if verdict := _VERDICT.match(line):
            self._record(_OUTCOMES[verdict[1]])
            return True
        glued = _GLUED_VERDICT.search(line, max(0, len(line) - 30))
        self.likely_outcome = _OUTCOMES[glued[1]] if glued else None
        return False

    def _record(self, outcome: str) -> None:
        assert self._open is not None
        self._seen[outcome] += 1
        # Without a runner of suites, only failures are filed under their module: `skim` does not read names.
        filed = self._open if outcome in ("failed", "errors") else self._open._replace(suite=self.results.suite)
        self.results.record(filed, outcome)
        self._open = self.likely_outcome = None

    def _settle(self) -> None:
        """Something else has begun, so the open test is over."""
        if self._open is not None and self.results.running.get(None) is self._open:
            if self.likely_outcome:
                self._record(self.likely_outcome)
            self.results.running.pop(None, None)
        self._open = self.likely_outcome = None

    def _list_failure(self, header: re.Match[str]) -> None:
        self._settle()
        outcome, name, where = _OUTCOMES[header[1]], header[2], header[3]
        self._listed[outcome] += 1
        self._failed_tests += name not in _FIXTURES and (name, where) != self._last_listed
        self._last_listed = (name, where)
        self.results.capture(self.results.failure(self._test(name, where, header[4].rstrip()), outcome))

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
        results.summarise(results.suite)
        results.ending = "failed" if word == "FAILED" else "succeeded"
        self._reset()


def _plain_outcome(line: str) -> str | None:
    """The outcome of a line that holds a whole test which did not fail."""
    if line.endswith(_PASSED_END):
        return "passed"
    return "skipped" if line.endswith("'") and _SKIPPED in line else None
