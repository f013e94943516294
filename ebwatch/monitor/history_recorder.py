"""Store the times of each package that a build finishes while ebwatch watches."""

from __future__ import annotations

import time
from dataclasses import replace

from ebwatch.base.background import WorkQueue
from ebwatch.model import Suite
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.verdict import Verdict
from ebwatch.outlook.estimate import record_of
from ebwatch.parsers.session import LAST_STEPS, Installation
from ebwatch.store import history


class HistoryRecorder:
    """A history is a convenience, so a write that fails is not reported."""

    def __init__(self) -> None:
        self._writes = WorkQueue("save-history")
        self._package = Installation()
        self._suites: tuple[Suite, ...] = ()
        self._seen_running = self._is_partial_run = False

    def record(self, observation: Observation, verdict: Verdict) -> None:
        if verdict.is_loading or verdict.keeps_last_build:
            return
        session = observation.log.session
        package = session.package
        if (package.name, package.started) != (self._package.name, self._package.started):
            self._save(went_well=session.failure is None)
            self._is_partial_run = False
        self._package, self._suites = package, observation.log.findings.suites
        self._seen_running |= not verdict.ended
        # The installed log, which is read at the end, does not hold eb's options.
        self._is_partial_run |= session.is_partial
        if verdict.ended:
            self._save(went_well=verdict.state == "succeeded")

    def finish_writing(self, deadline: float) -> None:
        self._writes.flush(deadline - time.monotonic())

    def _save(self, went_well: bool) -> None:
        """The last look at a package can come just before its end."""
        package, seen_running = self._package, self._seen_running
        self._seen_running = False
        if went_well and package.step in (*LAST_STEPS, "module"):
            package = replace(package, verdict="succeeded")
        record = record_of(package, self._suites)
        if record is not None and seen_running and not self._is_partial_run:
            self._writes.submit(lambda: history.save(record))
