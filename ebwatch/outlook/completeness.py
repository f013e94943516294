"""Whether a run of tests, or one of its suites, came to its end."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ebwatch.model import Failure, Progress, Suite, Tests


def tests_finished(
    state: str | None, steps: Sequence[str], progress: Progress | None, tests: Tests, suites: Sequence[Suite]
) -> bool:
    """`state` is that of the build, and `steps` are those that it has begun."""
    is_past_tests = "test" in steps[:-1] and steps[-1] != "extensions"  # those have tests of their own
    failed_by_tests = state == "failed" and (tests.bad or any(suite.state == "failed" for suite in suites))
    if not (state == "succeeded" or failed_by_tests or is_past_tests):
        return False
    if progress is None or progress.unit not in ("tests", "suites"):
        return not tests.crashed  # only a runner that counts its progress is known to go on after a crash
    if progress.total is None:  # a last suite that failed before any test may have taken its runner with it
        return not any(suite.state == "failed" and not suite.tests.total for suite in suites[-1:])
    return progress.done >= progress.total


def ended_suites(suites: Iterable[Suite], failures: Sequence[Failure], running: Iterable[str | None]) -> list[Suite]:
    """Those that do not run any more, and show no sign of having been cut short."""
    explained = {failure.suite for failure in failures}
    excluded = {*running, *(failure.suite for failure in failures if failure.test is None)}
    return [
        suite
        for suite in suites
        if suite.name not in excluded
        and (suite.state == "passed" or (suite.state == "failed" and (suite.tests.bad or suite.name in explained)))
        and not (suite.signal or suite.tests.crashed or suite.tests.timed_out)
    ]
