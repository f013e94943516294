"""Whether a run of tests, or one of its suites, came to its end."""

from __future__ import annotations

from collections.abc import Iterable

from ebwatch.model import Failure, Progress, Suite, Tests


def stopped_early(progress: Progress | None, tests: Tests) -> bool:
    """Of a run that has ended. Only a runner that counts its progress goes on after a crash."""
    if progress is None or progress.unit not in ("tests", "suites"):
        return tests.crashed > 0
    return progress.total is not None and progress.done < progress.total


def ended_suites(suites: Iterable[Suite], failures: Iterable[Failure], running: Iterable[str | None]) -> list[Suite]:
    """Those that do not run any more, and show no sign of having been cut short."""
    excluded = {*running, *(failure.suite for failure in failures if failure.test is None)}
    return [
        suite
        for suite in suites
        if suite.name not in excluded
        and (suite.state == "passed" or (suite.state == "failed" and suite.tests.bad))
        and not (suite.signal or suite.tests.crashed or suite.tests.timed_out)
    ]
