"""Add the outlook to a build, and keep the times of each easyconfig that it finishes."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from ebwatch.base.background import BackgroundCall
from ebwatch.follow import earlier_builds
from ebwatch.follow.location import BuildLocation
from ebwatch.model import Build, Suite
from ebwatch.outlook.allowance import allowance, cannot_pass_warning
from ebwatch.outlook.estimate import TypicalTimes, overrun, typical_times, with_estimate
from ebwatch.parsers.session import LAST_STEPS, Package, Session
from ebwatch.store import history

_TIMEOUT = 0.5


class OutlookLoader:
    def __init__(self, location: BuildLocation) -> None:
        self._location = location
        self._package = Package()
        self._suites: tuple[Suite, ...] = ()
        self._seen_running = self._is_partial_run = False
        self._parameters: dict[str, object] | None = None
        self._usual = TypicalTimes({}, {}, None)
        self._asked: object = None
        self._parameters_call: BackgroundCall[list[dict[str, object] | None]] = BackgroundCall("read-easyconfig")
        self._history_call: BackgroundCall[tuple[str | None, TypicalTimes]] = BackgroundCall("read-history")
        self._save_call: BackgroundCall[None] = BackgroundCall("save-history")

    def attend(self, build: Build, session: Session) -> Build:
        package = session.package
        if (package.name, package.started) != (self._package.name, self._package.started):
            self._remember(moved_on=session.failure is None)
            self._parameters, self._usual, self._asked = None, TypicalTimes({}, {}, None), None
            self._is_partial_run = False
        # The installed log, which is read at the end, does not hold eb's options.
        self._is_partial_run |= session.is_partial
        self._package, self._suites = package, build.suites
        self._seen_running |= not build.ended
        if package.name is None:
            return build
        self._gather(package, with_history=not build.ended)
        if build.ended:
            self._remember(moved_on=build.state == "succeeded")
        build = with_estimate(build, self._usual)
        found = allowance(build, session, self._parameters)
        testing = found is not None and build.step == "test" and not build.ended
        notices = (
            overrun(build),
            cannot_pass_warning(found, build, session, self._parameters) if found and testing else None,
        )
        return replace(build, allowance=found, warnings=(*build.warnings, *filter(None, notices)))

    def _gather(self, package: Package, with_history: bool) -> None:
        host_path, name = self._location.host_path, package.name
        question = (package.dumped_easyconfig, package.easyconfig_file, package.install_directory)
        is_new = question != self._asked and not (self._parameters_call.pending or self._history_call.pending)
        self._asked = question if is_new else self._asked
        if is_new or self._parameters_call.pending:
            read = self._parameters_call.run(
                lambda: [earlier_builds.easyconfig_parameters(package, host_path)], _TIMEOUT
            )
            self._parameters = (read and read[0]) or self._parameters
        if with_history and (is_new or self._history_call.pending):
            times = self._history_call.run(
                lambda: (name, typical_times(name or "", earlier_builds.earlier_builds(package, host_path))), _TIMEOUT
            )
            if times is not None and times[0] == name:
                self._usual = times[1]

    def _remember(self, moved_on: bool) -> None:
        """The last look at an easyconfig can come just before its end."""
        package, seen_running = self._package, self._seen_running
        self._seen_running = False
        if moved_on and package.step in (*LAST_STEPS, "module"):
            package = replace(package, verdict="succeeded")
        record = earlier_builds.record_of(package, self._suites)
        if record is not None and seen_running and not self._is_partial_run:
            with contextlib.suppress(OSError):  # a history is a convenience
                self._save_call.run(lambda: history.save(record), _TIMEOUT)
