"""A failure that ebwatch caused is told as such. From the log alone, its SIGKILL looks like a lack of memory."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Failure
from ebwatch.monitor.failure_marker import with_groups
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.verdict import Kill, Verdict
from ebwatch.parsers.failures import Explained, cause_of_tests

_KILLED = lazy_regex(r"SIGKILL|\b[Kk]illed\b(?! by)|signal:? 9\b|(?<![\w.])-9\b|(?:code|status|Error) 137\b")
_MESSAGE = "hung, and was ended by ebwatch"
_TEST_ADVICE = "The diagnosis of the stall says why it hung. Rerun the test alone, or exclude it."
_PROCESS_ADVICE = "ebwatch ended a process of this package with SIGKILL, which can explain this error."


def with_kills(observation: Observation, verdict: Verdict, kills: Sequence[Kill]) -> tuple[Observation, Verdict]:
    log = observation.log
    package = (log.session.failed_package if verdict.state == "failed" else None) or log.session.package
    kills = [one for one in kills if one.package == package.name]
    if not kills:
        return observation, verdict
    before = log.findings.failures
    failures, groups = with_groups(
        [_as_ended(one) if any(_was_ended(one.failure, kill) for kill in kills) else one for one in before]
    )
    findings = replace(log.findings, failures=failures)
    old, new = cause_of_tests(before, None), cause_of_tests(failures, None)
    if old and new and verdict.error == old.text:
        verdict, findings = replace(verdict, error=new.text), replace(findings, cause=new)
    elif verdict.advice and _KILLED.search(verdict.error or ""):
        verdict = replace(verdict, advice=(_PROCESS_ADVICE,))
    return replace(observation, log=replace(log, findings=findings), failure_groups=groups), verdict


def _was_ended(failure: Failure, kill: Kill) -> bool:
    """A runner may name no test for a suite that was killed, and a stack names a test without its parameters."""
    if kill.suite and failure.suite and kill.suite != failure.suite:
        return False
    if kill.test and failure.test == kill.test:
        return True
    if kill.test and failure.test and kill.test not in re.split(r"\W", failure.test):
        return False
    return bool(_KILLED.search(f"{failure.signal} {failure.message}"))


def _as_ended(explained: Explained) -> Explained:
    failure = replace(explained.failure, cause="ended", message=_MESSAGE)
    return replace(explained, failure=failure, signature="ended", advice=_TEST_ADVICE)
