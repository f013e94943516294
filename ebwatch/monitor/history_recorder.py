"""Store each package that ends while ebwatch watches."""

from __future__ import annotations

import functools
import time
from dataclasses import replace

from ebwatch.base.acting_user import acting_as
from ebwatch.base.background import WorkQueue
from ebwatch.follow.earlier_builds import installed_since, software_directory
from ebwatch.model import Package
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.verdict import Verdict
from ebwatch.outlook.estimate import Record, record_of
from ebwatch.outlook.known_failures import past_tests
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.session import Installation, Session
from ebwatch.samples import Usage
from ebwatch.store import history

_ENDED = ("succeeded", "failed", "cancelled", "blocked")


class HistoryRecorder:
    """A history is a convenience, so a write that fails is not reported."""

    def __init__(self) -> None:
        self._writes = WorkQueue("save-history")
        self._stored: dict[str, Record] = {}
        self._ended_before: set[str] | None = None  # at the first look
        self._partial: set[str] = set()
        self._latest: dict[str, tuple[Installation, Findings]] = {}  # of the packages that are not stored yet
        self._is_complete = False

    def record(self, observation: Observation, verdict: Verdict) -> None:
        if verdict.is_loading or verdict.keeps_last_build or verdict.leftover:
            return
        session = _with_options_of_run(observation.log.session)
        if session.is_dry_run:
            return
        if self._ended_before is None:
            saw_all = observation.location.launched or verdict.ended
            self._ended_before = set() if saw_all else {one.name for one in verdict.packages if one.state in _ENDED}
        self._note_latest(session, observation.log.findings)
        for package in verdict.packages:
            if package.state in _ENDED and package.started and package.name not in self._ended_before:
                self._store(package, session, observation)
        if verdict.ended and not self._is_complete and observation.processes and not session.is_partial:
            self._is_complete = True
            self._store_unseen(session, observation, verdict)

    def finish_writing(self, deadline: float) -> None:
        self._writes.flush(deadline - time.monotonic())

    def _note_latest(self, session: Session, findings: Findings) -> None:
        name = session.package.name
        if name and session.is_partial:
            self._partial.add(name)
        # At the end of a run with --keep-going, the findings are those of the package that failed.
        if name and not (session.completed and session.failed_package not in (None, session.package)):
            self._latest[name] = session.package, findings

    def _store(self, package: Package, session: Session, observation: Observation) -> None:
        """Again if more becomes known, such as where its log is."""
        stored = self._stored.get(package.name)
        if stored and stored.package and _outcome(stored.package) == _outcome(package):
            return
        installations = (session.package, *reversed(session.run.finished))
        installation = next((one for one in installations if one.name == package.name), Installation())
        started = stored.started if stored else installation.started or session.run.started
        if started is None:
            return
        succeeded = package.state == "succeeded"
        is_partial = package.name in self._partial or replace(session, package=installation).is_partial
        record = Record(package.name, started, False, (), {})
        last_seen, findings = self._latest.pop(package.name, (installation, Findings()))
        if not is_partial:
            ended = replace(installation, verdict="succeeded" if succeeded else "failed")
            timed = record_of(ended, findings.suites) or record
            record = replace(timed, started=started, suites=timed.suites or (stored or record).suites)
        usage = observation.usage.get(package.name, Usage())
        record = replace(record, package=replace(package, usual=None), unseen_seconds=usage.unseen_seconds)
        record = replace(record, tests=past_tests(last_seen, findings) or (stored or record).tests)
        self._stored[package.name] = record
        if not (is_partial and succeeded):
            self._writes.submit(functools.partial(history.save, record))

    def _store_unseen(self, session: Session, observation: Observation, verdict: Verdict) -> None:
        """eb deletes its log on success, so only the installed logs tell of the packages since the last read."""
        known = {*self._stored, *(self._ended_before or ())}
        unseen = [one for one in verdict.packages if one.state in ("succeeded", "unknown") and one.name not in known]
        directory, since = software_directory(session), session.run.started
        if not unseen or directory is None or since is None:
            return
        job = observation.resources.job

        def store() -> None:
            for package in unseen:
                with acting_as(observation.location.owner):
                    record = installed_since(observation.location.host_path(directory), package.name, since)
                if record is not None and record.package is not None:
                    usage = observation.usage.get(package.name, Usage())
                    whole = replace(
                        record.package,
                        needs=package.needs,
                        job=job.id if job else None,
                        peak_memory=usage.peak_memory,
                        cpu_seconds=usage.cpu_seconds,
                        disk=usage.disk,
                    )
                    history.save(replace(record, package=whole, unseen_seconds=usage.unseen_seconds))

        self._writes.submit(store)


def _with_options_of_run(session: Session) -> Session:
    """The installed log, which is read at the end, does not hold eb's options."""
    return session if session.options else replace(session, options=session.run.options)


def _outcome(package: Package) -> tuple[str | None, ...]:
    return package.state, package.error, package.log
