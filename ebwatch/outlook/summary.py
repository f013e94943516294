"""A package's times and failure allowance, in one piece."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ebwatch.model import Allowance, Estimate, Step, Suite
from ebwatch.outlook.allowance import allowance
from ebwatch.outlook.estimate import TypicalTimes, time_left, with_usual_times
from ebwatch.parsers.easybuild import record_time
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.session import Session


@dataclass(frozen=True)
class Outlook:
    """How long the package has taken, how long it will take, and whether it can still pass."""

    elapsed: float | None = None
    steps: tuple[Step, ...] = ()
    suites: tuple[Suite, ...] = ()
    estimate: Estimate | None = None
    allowance: Allowance | None = None
    run_seconds: float | None = None


def make_outlook(
    session: Session,
    findings: Findings,
    log_age: float,
    parameters: Mapping[str, object] | None = None,
    typical: TypicalTimes | None = None,
    makes_progress: bool = False,
) -> Outlook:
    # Only differences between records are used, since the log's time zone may not be ours.
    package, last_record = session.package, record_time(session.last_time)

    def since(started: float | None) -> float | None:
        return None if last_record is None or started is None else max(0.0, last_record + log_age - started)

    steps = tuple(Step(one.name, since(one.started) if one.seconds is None else one.seconds) for one in package.steps)
    steps, suites = with_usual_times(steps, findings.suites, typical or TypicalTimes())
    allowed = allowance(findings.tests, suites, session, parameters, findings.suite_failures) if package.name else None
    return Outlook(
        elapsed=since(package.started) if package.ended is None else package.seconds,
        run_seconds=since(session.run.started),
        steps=steps,
        suites=suites,
        estimate=time_left(steps, suites, typical) if typical and makes_progress else None,
        allowance=allowed,
    )
