"""Whether the build can still pass once a hung test has been ended, and has hung on each retry too."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from ebwatch.base.units import plural
from ebwatch.model import Allowance, Suite
from ebwatch.outlook.allowance import _IGNORED, _is_pytorch, cannot_pass_warning
from ebwatch.outlook.summary import Outlook
from ebwatch.parsers.session import Session

_UNLESS = "Unless a retry passes, expect the build to fail"
_REMEDY = "Only a build with --ignore-test-failure gets past that."


class Forecast(NamedTuple):
    """`can_pass` is None where that is not known."""

    can_pass: bool | None
    text: str


def forecast(
    suite: str | None, is_reported: bool, outlook: Outlook, session: Session, parameters: Mapping[str, object] | None
) -> Forecast:
    """`is_reported` says that the process that runs the test lives on, and so can report its failure."""
    result = _by_the_easyconfig(suite, is_reported, outlook, session, parameters)
    if result.can_pass is False and outlook.allowance is not None and outlook.allowance.has_hooks:
        return Forecast(None, f"A hook may let the build pass. By the easyconfig alone: {result.text}")
    return result


def _by_the_easyconfig(
    suite: str | None, is_reported: bool, outlook: Outlook, session: Session, parameters: Mapping[str, object] | None
) -> Forecast:
    found = outlook.allowance
    if _IGNORED.search(session.options) and session.package.step == "test":
        return Forecast(True, "The build can still pass, because it runs with --ignore-test-failure.")
    if found is None or not _is_pytorch(session):
        text = "ebwatch cannot tell whether the build can still pass. Most fail if a test does"
        return Forecast(None, f"{text}, unless they run with --ignore-test-failure.")
    if cannot_pass_warning(found, session, parameters):
        return Forecast(False, "Expect the build to fail whatever this test does, because of its earlier failures.")
    if is_reported:
        return _with_one_more_failure(found)
    own = next((one for one in outlook.suites if one.name == suite), Suite("", "running"))
    if own.tests.failed or own.tests.errors:
        text = "The build may still pass: EasyBuild overlooks a killed test if it can count another failure"
        return Forecast(None, f"{text} in that suite, and one has failed.")
    if cannot_pass_warning(replace(found, uncounted=(*found.uncounted, own.name)), session, parameters):
        reason = "EasyBuild rejects a failed suite in which it finds no failure to count, and a killed test leaves none"
        return Forecast(False, f"{_UNLESS}: {reason}. {_REMEDY}")
    return Forecast(None, "The build may still pass: allow_missing_failures covers a suite that cannot be counted.")


def _with_one_more_failure(found: Allowance) -> Forecast:
    count = f"that makes {plural(found.used + 1, 'failed test')}, and EasyBuild allows {found.allowed}"
    if found.used < found.allowed:
        return Forecast(True, f"The build can probably still pass. The test should count as one failure: {count}.")
    return Forecast(False, f"{_UNLESS}: {count} (max_failed_tests).")
