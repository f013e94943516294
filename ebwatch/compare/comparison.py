"""Sort the failed and flaky tests of two builds by what became of them, and find the suites that became slower."""

from __future__ import annotations

from collections.abc import Iterator

from ebwatch.compare.lookup import Finding, Lookup
from ebwatch.compare.result import ComparedTest, Comparison, SlowerSuite, Status
from ebwatch.compare.side import Side
from ebwatch.outlook.names import Name

# Much slower is by this factor and this many seconds. The longer a suite takes, the less its time varies by chance.
_MUCH_SLOWER = ((2.0, 10.0), (1.5, 600.0))


def compare(a: Side, b: Side) -> Comparison:
    tests = sorted(_compared_tests(a, b), key=lambda test: (test.suite or "", test.id or ""))
    failed_in_a = [test for test in tests if test.a == "failed"]
    times = list(_times(a, b))
    return Comparison(
        a=a.summary(),
        b=b.summary(),
        newly_failing=tuple(test for test in tests if test.a != "failed" and test.b == "failed"),
        still_failing=tuple(test for test in failed_in_a if test.b == "failed"),
        fixed=tuple(test for test in failed_in_a if test.b == "passed"),
        flaky=tuple(test for test in tests if test.b == "flaky" or (test.a == "flaky" and test.b != "failed")),
        not_run=tuple(test for test in failed_in_a if test.b in ("skipped", "not-run")),
        slower=tuple(sorted(filter(_is_much_slower, times), key=lambda one: one.a - one.b)),
        notes=tuple(_notes(a, b, has_times=bool(times))),
    )


def _compared_tests(a: Side, b: Side) -> Iterator[ComparedTest]:
    in_a, in_b = Lookup(b, a), Lookup(a, b)
    matched = set()
    for name in (*b.failed, *b.flaky):
        found = in_a.find(name)
        matched.add(found.name)
        yield _compared(name, b, found, found.status, _status(name, b))
    for name in (*a.failed, *a.flaky):
        if name not in matched:
            found = in_b.find(name)
            yield _compared(name, a, found, _status(name, a), found.status)


def _status(name: Name, side: Side) -> Status:
    return "failed" if name in side.failed else "flaky"


def _compared(name: Name, side: Side, found: Finding, a: Status, b: Status) -> ComparedTest:
    failure = side.failed.get(name)
    test = (failure or side.flaky[name]).test if name.id else None
    cause, message = (failure.cause, failure.message) if failure else (None, None)
    return ComparedTest(name.suite or None, test, name.id or None, a, b, found.evidence, found.remark, cause, message)


def _times(a: Side, b: Side) -> Iterator[SlowerSuite]:
    """A suite that was cut short in A says nothing. In B, it would only have taken longer."""
    if a.named.seconds and b.named.seconds:
        cut_short = {name.id for name in a.failed}
        for name, seconds in b.named.seconds.items():
            if name in a.named.seconds and name not in cut_short:
                yield SlowerSuite(name, a.named.seconds[name], seconds)
        return
    if a.kind == "reports" and b.kind != "reports":
        return  # a log's time includes the start of each process, and a report's does not
    for suite in b.suites.values():
        before = a.find_suite(suite.name, b)
        if before and a.has_ended(before) and before.seconds is not None and suite.seconds is not None:
            yield SlowerSuite(suite.name, before.seconds, suite.seconds)


def _is_much_slower(times: SlowerSuite) -> bool:
    return any(times.b >= factor * times.a and times.b - times.a >= more for factor, more in _MUCH_SLOWER)


def _notes(a: Side, b: Side, has_times: bool) -> Iterator[str]:
    if a.software and b.software and a.software != b.software:
        yield f"A is a build of {a.software}, and B one of {b.software}."
    if not has_times:
        yield "No suite has comparable times on both sides."
