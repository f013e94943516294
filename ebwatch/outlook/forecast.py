"""Whether the build can still pass once a hung test has been ended, and has hung on each retry too."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from ebwatch.base.units import plural
from ebwatch.model import Allowance, Tests
from ebwatch.outlook.allowance import cannot_pass_warning, ignores_test_failures, is_pytorch
from ebwatch.parsers.session import Session

_UNLESS = "Unless a retry passes, expect the build to fail"


class Loss(NamedTuple):
    """What the ended test leaves for EasyBuild to count."""

    is_reported: bool  # the process that runs it lives on, and so can report its failure
    is_per_backend: bool = False
    suite_so_far: Tests = Tests()


class Forecast(NamedTuple):
    """`can_pass` is None where that is not known."""

    can_pass: bool | None
    text: str


def forecast(
    loss: Loss, found: Allowance | None, session: Session, parameters: Mapping[str, object] | None
) -> Forecast:
    if ignores_test_failures(session) and session.package.step == "test":
        return Forecast(True, "The build can still pass, because it runs with --ignore-test-failure.")
    if found is None or not is_pytorch(session):
        text = "ebwatch cannot tell whether the build can still pass. Most fail if a test does"
        return Forecast(None, f"{text}, unless they run with --ignore-test-failure.")
    result = _by_the_easyconfig(loss, found, session, parameters)
    if result.can_pass is False and found.has_hooks:
        return Forecast(None, f"A hook may let the build pass. By the easyconfig alone: {result.text}")
    return result


def _by_the_easyconfig(
    loss: Loss, found: Allowance, session: Session, parameters: Mapping[str, object] | None
) -> Forecast:
    if cannot_pass_warning(found, session, parameters):
        return Forecast(False, "Expect the build to fail whatever this test does, because of its earlier failures.")
    others = loss.suite_so_far.failed + loss.suite_so_far.errors  # not yet counted, since they may pass on a retry
    if loss.is_per_backend and session.package.counts_from_reports:
        reason = "EasyBuild rejects any failure in a suite that runs once for each distributed backend"
    elif loss.is_reported:
        return _with_one_more_failure(found, others)
    elif others:
        text = "The build may still pass: EasyBuild can overlook a killed test if it counts another failure"
        return Forecast(None, f"{text} in that suite, and one has failed.")
    else:
        reason = "EasyBuild rejects a failed suite in which it finds no failure to count, and a killed test leaves none"
    if cannot_pass_warning(replace(found, uncounted=(*found.uncounted, "this suite")), session, parameters):
        return Forecast(False, f"{_UNLESS}: {reason}. A build with --ignore-test-failure would get past that.")
    return Forecast(None, f"The build may still pass, if allow_missing_failures covers this. Otherwise {reason}.")


def _with_one_more_failure(found: Allowance, others: int) -> Forecast:
    count = f"that makes {plural(found.used + 1, 'failed test')}, and EasyBuild allows {found.allowed}"
    if found.used >= found.allowed:
        return Forecast(False, f"{_UNLESS}. The test should count as one failure: {count} (max_failed_tests).")
    text = f"The test should count as one failure: {count}."
    if found.used + others >= found.allowed:
        return Forecast(None, f"The build may fail. {text} But {others} more in this suite may count too.")
    return Forecast(True, f"The build can probably still pass. {text}")
