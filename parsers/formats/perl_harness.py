"""Perl's test harness, behind `make test`, `./Build test` and `prove`. A test is one test file."""

from __future__ import annotations

import signal
import string
from collections import Counter

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Progress
from ebwatch.parsers.format import Format
from ebwatch.parsers.results import BAD_OUTCOMES, Outcome, Results, Test

_VERDICTS = (
    r"ok(?: +\d{1,9} m?s\b.*)?$|skipped\b|FAILED|Dubious, |Failed \d{1,9}/|No subtests run|All \d{1,9} subtests p"
)
_VERDICT = lazy_regex(_VERDICTS)
# Perl's own tests are named without `.t`.
_FILE = lazy_regex(
    r"(?:\[[\d:]{8}\] )?(\S{1,200}\.t|(?:t|lib|cpan|dist|ext)/[\w/-]{1,200}(?:\.pl)?) \.{2,200}"
    rf"(?: ?$| (?={_VERDICTS}|\d{{1,9}}/[\d?]))"
)
_LISTED = lazy_regex(r"(\S{1,200}) +\(Wstat: (\d{1,9}) (?:\([^()]{1,60}\) )?Tests: \d{1,9} Failed: (\d{1,9})\)")
_FILES = lazy_regex(r"Files=(\d{1,9}), Tests=\d")
_PLACE = lazy_regex(r" at (\S{1,300}) line \d{1,9}")
_STARTS = ("PERL_DL_NONLAZY=", "Test Summary Report", "Files=")
_SLOT = "perl"
_MAX_REASONS = 100
_REASON_LINES = 4


class PerlHarness(Format):
    """Counts the test files that TAP::Harness runs, and not the assertions in them."""

    first_characters = string.ascii_lowercase + "./[ABDFNPRT"
    order = 2
    epilogue = lazy_regex(r"Elapsed: \d|u=[\d.]{1,20} +s=")

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._begin()
        self._active = False

    def _begin(self) -> None:
        self._seen: Counter[Outcome] = Counter()
        self._reasons: dict[str, str] = {}  # by the file that they name; parallel tests print in any order
        self._printed: list[str] = []  # by the open file, before its name
        self._active = True

    def line(self, line: str) -> str | None:
        file = _FILE.match(line) if line.find(" ..", 0, 220) > 0 else None
        if not (file or self._active or line.startswith(_STARTS)) or self.results.in_test_of_another(self):
            return line
        results = self.results
        if file:
            self._start(file[1], line[file.end() :])
        elif _SLOT in results.running and _VERDICT.match(line):
            self._finish(line)
        elif line.startswith("PERL_DL_NONLAZY="):
            results.forget_printed()
            return line
        elif line.startswith("Test Summary Report"):
            self._finish("FAILED")
            self._active = True
        elif listed := _LISTED.match(line):
            self._list(listed[1], int(listed[2]), int(listed[3]))
        elif files := _FILES.match(line):
            self._count_unseen(int(files[1]))
        elif line.startswith("Bailout called."):
            self._reasons[""] = line
            return line
        elif line.startswith(("Result: PASS", "Result: FAIL", "Result: NOTESTS", "FAILED--Further testing stopped")):
            self._close(line)
        elif line.startswith("All tests successful."):
            results.end("succeeded", self)
        else:
            return line
        return None

    def heeds(self, line: str) -> bool:
        return line.startswith(_STARTS) or _FILE.match(line) is not None

    def heeds_anything(self) -> bool:
        return self._active

    def peek(self, unfinished: str) -> Test | None:
        file = _FILE.match(unfinished)
        if file is None or _VERDICT.match(unfinished, file.end()) or self.results.in_test:
            return None
        return _test(file[1])

    def _start(self, name: str, rest: str) -> None:
        results = self.results
        if not self._active:
            self._begin()
        if results.running.get(_SLOT) != _test(name):  # a terminal shows the name again with each count
            self._finish("FAILED")
            self._printed = results.printed.lines()
            results.start(_test(name), _SLOT)
            results.owner = self
        if _VERDICT.match(rest):
            self._finish(rest)

    def _finish(self, verdict: str) -> None:
        results = self.results
        test = results.running.get(_SLOT)
        if test is None:
            return
        outcome: Outcome = "failed"
        if verdict.startswith(("ok", "skipped")):
            outcome = "passed" if verdict.startswith("ok") else "skipped"
        lines = [*self._printed, *results.printed.lines()]
        self._collect_reasons(lines)
        reason = self._reasons.pop(test.name or "", None)
        from_a_module = self._reasons.pop("", None)
        results.forget_printed()
        if failed := results.finish_test(test, outcome, _SLOT):
            for line in lines:
                if _file_named_in(line) in (None, "", test.name):
                    failed.printed.add(line)
            results.give_reason(failed, reason or from_a_module or verdict)
        results.owner = None
        self._seen[outcome] += 1
        results.progress = Progress(sum(self._seen.values()), None, "tests")

    def _collect_reasons(self, lines: list[str]) -> None:
        """The first failed assertion of each file, or else the words with which it died."""
        if len(self._reasons) > _MAX_REASONS:
            self._reasons.clear()
        found: dict[str, str] = {}
        for number, line in enumerate(lines):
            if line.lstrip("# ").startswith("Failed test"):
                comments = [one.lstrip("# ") for one in lines[number : number + _REASON_LINES] if "#" in one[:9]]
                reason = " ".join(one for one in comments if not one.startswith("Looks like"))
                self._reasons.setdefault(_file_named_in(reason) or "", reason)
            elif line[0] not in "# \t" and not line.startswith(("BEGIN failed", "Compilation failed")):
                file = _file_named_in(line)
                if file is not None:
                    found[file] = line
        self._reasons = {**found, **self._reasons}

    def _list(self, name: str, wait_status: int, failed_assertions: int) -> None:
        results, test = self.results, _test(name)
        if test not in results.failures:
            if not (wait_status or failed_assertions):  # listed for a TODO test that passed
                return
            self._seen["failed"] += 1
            if failed := results.finish_test(test, "failed"):
                results.give_reason(failed, f"{failed_assertions} of its subtests failed")
        number = wait_status & 127
        if number and results.failures[test].outcome == "failed":
            failed = results.failure(test, "crashed")
            failed.outcome = "crashed"
            failed.signal = next((one.name for one in signal.Signals if one == number), None)
            results.count("failed", -1)
            results.count("crashed")

    def _count_unseen(self, files: int) -> None:
        self._finish("FAILED")
        self.results.count("passed", max(0, files - sum(self._seen.values())))
        self.results.progress = Progress(files, files, "tests")
        self._active = True

    def _close(self, line: str) -> None:
        self._finish("FAILED")
        results = self.results
        results.advance()
        if line.startswith("Result: PASS") and not any(self._seen[outcome] for outcome in BAD_OUTCOMES):
            results.end("succeeded", self)
        elif not line.startswith("Result: NOTESTS"):
            results.end("failed", self)
        self._begin()
        self._active = False


def _test(name: str) -> Test:
    return Test(None, name, name)


def _file_named_in(text: str) -> str | None:
    """The test file in Perl's `at FILE line N`. It is empty if the place is in another kind of file."""
    place = _PLACE.search(text)
    if place is None:
        return None
    return place[1] if place[1].endswith(".t") else ""
