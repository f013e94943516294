"""The names of failed and flaky tests, and whether they are new."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ebwatch.model import Failure, FlakyTest

_ANSWERS = {False: "new", True: "seen before", None: "unknown"}


def full_name(failure: Failure) -> str:
    return " › ".join(filter(None, (failure.suite, _own_name(failure))))


def history_tally(failures: Iterable[Failure]) -> str | None:
    """Such as `2 new, 5 seen before`. None if the history tells of none of them."""
    counts = Counter(failure.seen_before for failure in failures)
    if not (counts[True] or counts[False]):
        return None
    return ", ".join(f"{counts[answer]:,} {word}" for answer, word in _ANSWERS.items() if counts[answer])


def lines_by_suite(tests: Iterable[Failure | FlakyTest]) -> list[str]:
    """Sorted, so that two lists can be compared. Each suite is named once, which leaves room for more tests."""
    by_suite: dict[str, list[str]] = {}
    for test in tests:
        is_new = isinstance(test, Failure) and test.seen_before is False
        by_suite.setdefault(test.suite or "", []).append(_own_name(test) + ("  (new)" if is_new else ""))
    lines = []
    for suite, names in sorted(by_suite.items()):
        lines += [suite, *(f"  {name}" for name in sorted(names))] if suite else sorted(names)
    return lines


def _own_name(test: Failure | FlakyTest) -> str:
    if test.test and test.id == f"{test.test}.{test.test}":  # ctest's report repeats the name as the class
        return test.test
    return test.id or test.test or "(outside any test)"
