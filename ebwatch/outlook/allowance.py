"""How many failed tests EasyBuild will count, and whether it will accept them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe, shorten
from ebwatch.base.units import plural
from ebwatch.model import Allowance, Notice, Suite, Tests
from ebwatch.parsers.results import SuiteFailure
from ebwatch.parsers.session import Session

_TOLERANT_SINCE = (5, 1, 2)  # the easyblocks release whose default became 10
_TOLERANT_DEFAULT = 10
_IGNORED = lazy_regex(r"--ignore-test-f")  # eb accepts abbreviations


class _Count(NamedTuple):
    """What the easyblock makes of one failed suite."""

    failed: int
    is_missing: bool  # it finds no failed test under the suite's own name


def allowance(
    tests: Tests,
    suites: Sequence[Suite],
    session: Session,
    parameters: Mapping[str, object] | None,
    suite_failures: Mapping[str, SuiteFailure] | None = None,
) -> Allowance | None:
    """`parameters` are the easyconfig's, or None if it cannot be read."""
    package = session.package
    if ignores_test_failures(session):
        return None
    allowed, source = _limit(session, parameters)
    if not isinstance(allowed, int):
        return None
    failed = {one.name: one for one in suites if one.state == "failed"}  # the others may yet pass on a retry
    failures = {name: (suite_failures or {}).get(name, SuiteFailure()) for name in failed}
    counts = {name: _count(failed[name], failures[name], tests, package.counts_from_reports) for name in failed}
    in_no_suite = max(0, _counted(tests) - sum(_counted(suite.tests) for suite in suites))
    used = in_no_suite + sum(count.failed for count in counts.values())
    uncounted = tuple(name for name, count in counts.items() if count.is_missing and failures[name].is_final)
    return Allowance(
        used=used if package.failed_tests is None else package.failed_tests,
        allowed=allowed,
        source=source,
        uncounted=uncounted,
        per_backend=tuple(name for name in uncounted if counts[name].failed),
        has_hooks=package.has_hooks or bool(session.option("hooks")),
    )


def _limit(session: Session, parameters: Mapping[str, object] | None) -> tuple[object, str]:
    """The value of max_failed_tests, and where it comes from."""
    if parameters is not None and "max_failed_tests" in parameters:
        return parameters["max_failed_tests"], "easyconfig"
    logged = session.max_failed_tests.get(session.package.easyconfig_file or "")
    if logged is None and parameters is not None and is_pytorch(session) and session.easyblocks_release:
        return (_TOLERANT_DEFAULT if session.easyblocks_release >= _TOLERANT_SINCE else 0), "easyblock"
    return logged, "easyconfig"


def cannot_pass_warning(found: Allowance, session: Session, parameters: Mapping[str, object] | None) -> Notice | None:
    """The one warning that the build can no longer pass, or with hooks, that it could not without them."""
    remedy = "Exclude the suites with excluded_tests, or build with --ignore-test-failure"
    if found.used > found.allowed:
        limit = "EasyBuild" if not found.has_hooks else f"the {found.source}"
        reason = f"{plural(found.used, 'test')} failed, and {limit} allows {found.allowed} (max_failed_tests)"
        remedy = "If the failures are harmless, raise max_failed_tests or build with --ignore-test-failure"
    elif is_pytorch(session) and len(found.uncounted) > _tolerated_suites(parameters):
        reason = _why_uncounted(found)
    else:
        return None
    name = safe(session.package.name or "")
    if found.has_hooks:
        text = f"The easyconfig's limit is passed: {reason}. A hook may allow more, so the build may still pass."
        return Notice(f"limit-passed {name}", text)
    return Notice(f"cannot-pass {name}", f"This build can no longer pass: {reason}. {remedy}.")


def _why_uncounted(found: Allowance) -> str:
    if cut_short := [name for name in found.uncounted if name not in found.per_backend]:
        names = shorten(", ".join(cut_short), 200)
        return f"{names} crashed or did not run to its end, and EasyBuild fails a suite that it cannot count"
    names = shorten(", ".join(found.per_backend), 200)
    return f"{names} failed on a distributed backend, and EasyBuild fails such a suite whatever the count"


def _count(suite: Suite, failure: SuiteFailure, all_tests: Tests, from_reports: bool) -> _Count:
    in_text, in_reports = _counted(suite.tests), failure.in_reports
    if failure.may_change:
        return _Count(sum(in_reports.values()) if in_reports else 0, is_missing=False)
    # Reports that lack the failures of a process which ended in order are late, or in a folder that suites share.
    if in_reports is not None and (in_reports or not in_text or suite.signal):
        return _Count(sum(in_reports.values()), is_missing="" not in in_reports)
    if failure.in_summary is not None and not from_reports:
        return _Count(failure.in_summary, is_missing=False)
    if suite.signal and failure.in_summary is None:  # the process wrote neither its closing line nor its XML
        return _Count(0, is_missing=True)
    seen_to_fail = suite.signal or suite.tests.crashed or suite.tests.timed_out or not all_tests.partial
    return _Count(in_text, is_missing=bool(seen_to_fail) and not in_text)


def ignores_test_failures(session: Session) -> bool:
    return bool(_IGNORED.search(session.options))


def is_pytorch(session: Session) -> bool:
    package = session.package
    return package.easyblock == "EB_PyTorch" if package.easyblock else (package.name or "").startswith("PyTorch/")


def _counted(tests: Tests) -> int:
    return tests.failed + tests.errors


def _tolerated_suites(parameters: Mapping[str, object] | None) -> float:
    value = None if parameters is None else parameters.get("allow_missing_failures", False)
    return value if isinstance(value, int) and value is not True else float("inf")
