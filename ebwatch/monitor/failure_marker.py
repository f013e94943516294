"""Give each failure its group, and say whether an earlier build had it too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ebwatch.base.acting_user import acting_as
from ebwatch.base.background import BackgroundCall
from ebwatch.base.sanitize import safe
from ebwatch.follow.log_state import LogState
from ebwatch.model import FailureGroup
from ebwatch.outlook.estimate import Record
from ebwatch.outlook.known_failures import KnownFailures
from ebwatch.parsers.failures import Explained, group
from ebwatch.store import history

_TIMEOUT = 2.0  # long, since a command such as `status` asks only once


class FailureMarker:
    """Works only when the failures or the history have changed."""

    def __init__(self) -> None:
        self.groups: tuple[FailureGroup, ...] = ()
        self._failures: tuple[Explained, ...] = ()
        self._marked: tuple[Explained, ...] = ()
        self._known: KnownFailures | None = None
        self._asked_for: object = None
        self._call: BackgroundCall[KnownFailures] = BackgroundCall("read-known-failures")

    def mark(self, log: LogState, history_version: object) -> LogState:
        """`history_version` changes when the history may have gained a record, such as that of an installed log."""
        failures, known = log.findings.failures, self._known
        if failures and log.loading is None:
            self._load(log, history_version)
        if failures != self._failures or known is not self._known:
            self._failures = failures
            self._mark()
        return replace(log, findings=replace(log.findings, failures=self._marked)) if failures else log

    def _load(self, log: LogState, history_version: object) -> None:
        session = log.session
        # At the end of a run with --keep-going, the failures are those of the package that failed.
        package = (session.failed_package if session.completed else None) or session.package
        name, started = safe(package.name or ""), package.started
        wanted = (name, started, history_version)
        if wanted != self._asked_for:
            self._asked_for, self._known, self._call = wanted, None, BackgroundCall("read-known-failures")
        elif not self._call.pending:
            return
        if name and started is not None:
            self._known = self._call.run(lambda: _read_known(name, started), _TIMEOUT)

    def _mark(self) -> None:
        known = self._known
        marked = [
            replace(one, failure=replace(one.failure, seen_before=known.seen_before(one.failure) if known else None))
            for one in self._failures
        ]
        self._marked, self.groups = with_groups(marked)


def with_groups(failures: Sequence[Explained]) -> tuple[tuple[Explained, ...], tuple[FailureGroup, ...]]:
    """The failures, each with the index of its group, and those groups."""
    groups = group(failures)
    signature_of = {id(one.failure): one.signature for one in failures}
    indexes = {signature_of[id(one.example)]: index for index, one in enumerate(groups)}
    return (
        tuple(replace(one, failure=replace(one.failure, group=indexes.get(one.signature))) for one in failures),
        tuple(replace(one, example=replace(one.example, group=index)) for index, one in enumerate(groups)),
    )


def _read_known(easyconfig: str, started: float) -> KnownFailures:
    def is_earlier(record: Record) -> bool:
        """The logs of one build give slightly different starts, so its own record is known by the overlap."""
        seconds = (record.as_package().seconds or 0.0) if record.easyconfig == easyconfig else 0.0
        return record.started + max(seconds, 0.1) < started

    with acting_as(None):
        return KnownFailures(one.tests for one in history.load(easyconfig) if one.tests and is_earlier(one))
