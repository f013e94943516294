"""JUnit XML, as pytest and xmlrunner write it: the cases of one report, and what the cases of many amount to."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from xml.parsers import expat

from ebwatch.base.sanitize import ESCAPE_SEQUENCE, safe
from ebwatch.model import Suite
from ebwatch.parsers.failures import explain
from ebwatch.parsers.findings import Findings, add_tests, make_tests
from ebwatch.parsers.results import BAD_OUTCOMES, LISTENER, MAX_FAILURES, MAX_SUITES, Excerpt, FailedTest, Outcome, Test
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.short_traceback import ShortTraceback

NOT_A_REPORT = "is XML, but not a JUnit report"
HAS_DTD = "has a DTD, which no test runner writes and ebwatch does not read"
CUT_SHORT = "is cut short"

_KEPT = 16 * 1024  # of a traceback's start, and as much of its end
_MAX_TAG = 16 << 20  # expat scans an unfinished tag anew with each chunk
_OTHER_SUITES = "other suites"
_MAX_NAME = 1000
_MAX_DEPTH = 1000
_MAX_SECONDS = 1e9
_BATCH_CASES, _BATCH_BYTES = 50_000, 32 << 20
MAX_MERGED = 2_000_000  # further tests are counted, but once for each attempt
_RETRIES = frozenset({"rerun", "rerunFailure", "rerunError", "flakyFailure", "flakyError"})
# Of two attempts, the later one in this list counts.
_RANK = {name: rank for rank, name in enumerate(("skipped", "errors", "failed", "xfailed", "passed"))}


@dataclass
class Case:
    """One `testcase` element."""

    suite: str | None  # as far as the report itself tells
    owner: str  # the class, in some reports with its module
    name: str
    outcome: Outcome = "passed"
    retried: bool = False
    message: str = ""
    traceback: str = ""
    printed: str = ""
    seconds: float | None = None


class _RefusedError(Exception):
    """The XML is valid so far, but must not be read further."""


class ReportParser:
    """Feed it bytes in chunks of any size. After a `problem`, it has the cases that were complete before it."""

    def __init__(self) -> None:
        self.problem: str | None = None  # completes a sentence that begins with the file's name
        self.has_root = False
        self._cases: dict[tuple[str | None, str, str], Case] = {}
        self._case: Case | None = None
        self._field: str | None = None
        self._suite: str | None = None
        self._size = self._batch_start = self._depth = 0
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text
        self._expat.StartDoctypeDeclHandler = self._refuse_dtd  # entities can be declared nowhere else

    @property
    def cases(self) -> list[Case]:
        return list(self._cases.values())

    def take_batch(self) -> list[Case]:
        """Remove the cases once they take much memory. The last one stays, since another attempt may follow it."""
        if len(self._cases) < 2 or (len(self._cases) < _BATCH_CASES and self._size - self._batch_start < _BATCH_BYTES):
            return []
        last = self._cases.popitem()
        batch, self._cases, self._batch_start = self.cases, dict([last]), self._size
        return batch

    def feed(self, data: bytes) -> None:
        self._size += len(data)
        self._parse(data, final=False)
        if self.problem is None and self._size - self._expat.CurrentByteIndex > _MAX_TAG + len(data):
            self.problem = "has a tag that is too long"

    def finish(self) -> None:
        self._parse(b"", final=True)

    def _parse(self, data: bytes, final: bool) -> None:
        if self.problem is not None:
            return
        try:
            self._expat.Parse(data, final)
        except _RefusedError as error:
            self.problem = str(error)
        except expat.ExpatError as error:
            reason = expat.ErrorString(error.code)
            only_comments = self._size and not self.has_root and reason == expat.errors.XML_ERROR_NO_ELEMENTS
            if not only_comments:
                self.problem = CUT_SHORT if final else f"is not valid XML at line {error.lineno} ({reason})"
        except (LookupError, ValueError):
            self.problem = "declares an encoding that cannot be read"
        except Exception as error:
            self.problem = f"met a parser bug ({type(error).__name__})"

    def _refuse_dtd(self, *_: object) -> None:
        raise _RefusedError(HAS_DTD)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.has_root and tag not in ("testsuites", "testsuite"):
            raise _RefusedError(NOT_A_REPORT)
        self.has_root = True
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise _RefusedError("is nested too deeply")
        if tag == "testsuite":
            self._suite = attributes.get("name")
        elif tag == "testcase":  # an interrupted pytest leaves one without a name
            self._case = self._begin(attributes) if attributes.get("name") else None
        elif self._case is not None:
            self._detail(self._case, tag, attributes)

    def _begin(self, attributes: dict[str, str]) -> Case:
        owner = attributes.get("classname", "")[:_MAX_NAME]
        file, suite = attributes.get("file", ""), self._suite
        if file.endswith(".py"):
            suite = file.removesuffix(".py")
        elif suite in ("pytest", "", None):
            suite = "/".join(part for part in owner.split(".") if not part[:1].isupper())
        outcome: Outcome = "skipped" if attributes.get("status") in ("notrun", "disabled") else "passed"
        case = Case(suite[:_MAX_NAME] if suite else None, owner, attributes["name"][:_MAX_NAME], outcome)
        with contextlib.suppress(ValueError):
            if 0 <= (seconds := float(attributes.get("time", ""))) < _MAX_SECONDS:
                case.seconds = seconds
        return case

    def _detail(self, case: Case, tag: str, attributes: dict[str, str]) -> None:
        is_bad = case.outcome in BAD_OUTCOMES
        if tag in _RETRIES:
            case.retried = True
        elif tag in ("failure", "error") and not is_bad:
            case.outcome, self._field = "failed" if tag == "failure" else "errors", "traceback"
            case.message = attributes.get("message", "")[:_KEPT]
            if case.message == "collection failure" and not case.suite:  # pytest gives the module as the name
                case.suite = case.name.replace(".", "/")
        elif tag == "skipped" and not is_bad:
            case.outcome = "xfailed" if attributes.get("type", "").lower().endswith("xfail") else "skipped"
        elif tag in ("system-out", "system-err") and is_bad:
            self._field = "printed"

    def _text(self, text: str) -> None:
        if self._field is not None and self._case is not None:
            whole = getattr(self._case, self._field) + text
            setattr(self._case, self._field, whole if len(whole) <= 2 * _KEPT else whole[:_KEPT] + whole[-_KEPT:])

    def _end(self, tag: str) -> None:
        self._depth -= 1
        self._field, case = None, self._case
        if tag != "testcase" or case is None:
            return
        self._case, key = None, (case.suite, case.owner, case.name)
        earlier = self._cases.get(key)
        # pytest-rerunfailures leaves an empty case for a failed attempt, and a failed teardown makes a second case.
        if earlier is None or _replaces(case.outcome, earlier.outcome):
            case.retried |= earlier is not None and earlier.outcome in BAD_OUTCOMES
            self._cases[key] = case


def _replaces(later: Outcome, earlier: Outcome) -> bool:
    """Within one report."""
    return earlier in ("passed", "xfailed") or _RANK[later] > _RANK[earlier]


class Attempts:
    """The cases of any number of reports, in any order. Each test counts once, and a pass on any attempt wins."""

    def __init__(self) -> None:
        self.failed_by_variant: Counter[str] = Counter()
        self._counts: dict[str, Counter[Outcome]] = {}
        # By the hash of suite, variant and id, which takes a quarter of the memory of the names.
        self._outcomes: dict[int, Outcome] = {}
        self._failed_once: set[int] = set()
        self._failures: dict[int, FailedTest] = {}
        self._flaky: list[Test] = []
        self._seconds: dict[str, float] = {}

    def add(self, suite: str, cases: Iterable[Case], variant: str = "") -> None:
        """The same test counts again under another `variant`, such as a distributed backend."""
        module = suite.replace("/", ".")
        listed = suite if suite in self._counts or len(self._counts) < MAX_SUITES else _OTHER_SUITES
        for case in cases:
            owner = f"{case.owner}.".removeprefix(f"test.{module}.").removeprefix(f"{module}.").lstrip(".")
            self._add_case(Test(suite, case.name, owner + case.name), case, listed, variant)

    def _add_case(self, test: Test, case: Case, listed: str, variant: str) -> None:
        """`listed` is the suite under which it is counted."""
        if listed not in self._counts:
            self._counts[listed] = Counter()
        key = hash((test.suite, variant, test.id))
        earlier, failed_before = self._outcomes.get(key), key in self._failed_once
        failed_once = failed_before or case.retried or case.outcome in BAD_OUTCOMES
        outcome = case.outcome if earlier is None or _RANK[case.outcome] > _RANK[earlier] else earlier
        was_flaky = failed_before and earlier == "passed"
        if failed_once and outcome == "passed" and not was_flaky:
            self._counts[listed]["flaky"] += 1
            if len(self._flaky) < MAX_FAILURES:
                self._flaky.append(test)
        if case.seconds is not None:
            self._seconds[listed] = self._seconds.get(listed, 0.0) + case.seconds
        if listener := LISTENER.get():
            listener.result(test, outcome)
            if case.seconds is not None:
                listener.time(test, case.seconds)
        if earlier is not None or len(self._outcomes) < MAX_MERGED:
            self._outcomes[key] = outcome
            if failed_once:
                self._failed_once.add(key)
        if outcome == earlier:
            return
        if earlier is not None:
            self._count(earlier, -1, listed, variant)
            self._failures.pop(key, None)
        self._count(outcome, 1, listed, variant)
        if outcome in BAD_OUTCOMES and len(self._failures) < MAX_FAILURES:
            self._failures[key] = _failed(test, case)

    def _count(self, outcome: Outcome, number: int, listed: str, variant: str) -> None:
        self._counts[listed][outcome] += number
        self.failed_by_variant[variant] += number if outcome in BAD_OUTCOMES else 0

    def findings(self, rules: Rules) -> Findings:
        suites = []
        for name, counts in self._counts.items():
            tests = make_tests(counts)
            suites.append(
                Suite(safe(name, 300), "failed" if tests.bad else "passed", tests, None, self._seconds.get(name))
            )
        failures = tuple(explain(failed, rules) for failed in self._failures.values())
        first = failures[0].failure if failures else None
        return Findings(
            tests=add_tests([suite.tests for suite in suites]),
            suites=tuple(suites),
            failures=failures,
            flaky=tuple(self._flaky),
            error=safe(f"{first.suite} {first.test}: {first.message}") if first else None,
            suites_left_out=_OTHER_SUITES in self._counts,
        )


def _failed(test: Test, case: Case) -> FailedTest:
    text = case.traceback if case.traceback.strip() else case.message
    return FailedTest(test, case.outcome, None, _fill(Excerpt(), case.printed), _fill(ShortTraceback(), text))


def _fill(excerpt: Excerpt, text: str) -> Excerpt:
    # pytest spells out the characters that XML forbids, those of colour codes among them.
    for line in ESCAPE_SEQUENCE.sub("", text.replace("#x1B", "\x1b")).splitlines():
        if line.strip():
            excerpt.add(line.rstrip())
    return excerpt
