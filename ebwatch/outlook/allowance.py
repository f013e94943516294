"""How many failed tests EasyBuild will count, and whether it will accept them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe, shorten
from ebwatch.base.units import plural
from ebwatch.model import Allowance, Notice, Suite, Tests
from ebwatch.parsers.session import Session

_TOLERANT_SINCE = (5, 1, 2)  # the easyblocks release whose default became 10
_TOLERANT_DEFAULT = 10
_IGNORED = lazy_regex(r"--ignore-test-f")  # eb accepts abbreviations


def allowance(
    tests: Tests, suites: Sequence[Suite], session: Session, parameters: Mapping[str, object] | None
) -> Allowance | None:
    """`parameters` are the easyconfig's, or None if it cannot be read."""
    package = session.package
    if _IGNORED.search(session.options):
        return None
    logged = session.max_failed_tests.get(package.easyconfig_file or "")
    allowed = logged if parameters is None else parameters.get("max_failed_tests", logged)
    source = "easyconfig"
    if allowed is None and parameters is not None and "max_failed_tests" not in parameters and _is_pytorch(session):
        version = tuple(map(int, re.findall(r"\d{1,4}", session.easyblocks_version or session.version or "")[:3]))
        if version:
            allowed, source = _TOLERANT_DEFAULT if version >= _TOLERANT_SINCE else 0, "easyblock"
    if not isinstance(allowed, int):
        return None
    # A suite that still runs, or that its runner let pass, may have retried its failures with success.
    undecided = sum(_counted(suite.tests) for suite in suites if suite.state != "failed")
    uncounted = tuple(suite.name for suite in suites if suite.state == "failed" and _ended_abruptly(suite, tests))
    return Allowance(max(0, _counted(tests) - undecided), allowed, source, uncounted)


def cannot_pass_warning(found: Allowance, session: Session, parameters: Mapping[str, object] | None) -> Notice | None:
    """The one warning that the build can no longer pass."""
    if found.used > found.allowed:
        reason = f"{plural(found.used, 'test')} failed, and EasyBuild allows {found.allowed} (max_failed_tests)"
    elif _is_pytorch(session) and len(found.uncounted) > _tolerated_suites(parameters):
        names = shorten(", ".join(found.uncounted), 200)
        reason = f"{names} crashed or did not run to its end, and EasyBuild fails a suite that it cannot count"
    else:
        return None
    remedy = "Exclude the suites with excluded_tests, or build with --ignore-test-failure"
    return Notice(
        f"cannot-pass {safe(session.package.name or '')}", f"This build can no longer pass: {reason}. {remedy}."
    )


def _is_pytorch(session: Session) -> bool:
    package = session.package
    return package.easyblock == "EB_PyTorch" if package.easyblock else (package.name or "").startswith("PyTorch/")


def _counted(tests: Tests) -> int:
    return tests.failed + tests.errors


def _ended_abruptly(suite: Suite, all_tests: Tests) -> bool:
    seen_to_fail = suite.signal or suite.tests.crashed or suite.tests.timed_out or not all_tests.partial
    return bool(seen_to_fail) and not _counted(suite.tests)


def _tolerated_suites(parameters: Mapping[str, object] | None) -> float:
    value = (parameters or {}).get("allow_missing_failures", False)
    return value if isinstance(value, int) and value is not True else float("inf")
