"""Add the outlook to a build, and keep the times of each easyconfig that it finishes."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from ebwatch.errand import Errand
from ebwatch.follow.place import Place
from ebwatch.model import Build, Suite
from ebwatch.outlook import ground, history
from ebwatch.outlook.allowance import allowance, doom
from ebwatch.outlook.estimate import Usual, overrun, usual_times, with_estimate
from ebwatch.parsers.session import LAST_STEPS, Package, Session

_PATIENCE = 0.5


class Forecast:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._package = Package()
        self._suites: tuple[Suite, ...] = ()
        self._seen_running = self._is_partial_run = False
        self._parameters: dict[str, object] | None = None
        self._usual = Usual({}, {}, None)
        self._asked: object = None
        self._parameters_errand: Errand[list[dict[str, object] | None]] = Errand()
        self._history_errand: Errand[tuple[str | None, Usual]] = Errand()
        self._save_errand: Errand[None] = Errand()

    def attend(self, build: Build, session: Session) -> Build:
        package = session.package
        if (package.name, package.started) != (self._package.name, self._package.started):
            self._remember(moved_on=session.failure is None)
            self._parameters, self._usual, self._asked = None, Usual({}, {}, None), None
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
        notices = (overrun(build), doom(found, build, session, self._parameters) if found and testing else None)
        return replace(build, allowance=found, warnings=(*build.warnings, *filter(None, notices)))

    def _gather(self, package: Package, with_history: bool) -> None:
        reach, name = self._place.reach, package.name
        question = (package.dumped_easyconfig, package.easyconfig_file, package.install_directory)
        is_new = question != self._asked and not (self._parameters_errand.under_way or self._history_errand.under_way)
        self._asked = question if is_new else self._asked
        if is_new or self._parameters_errand.under_way:
            read = self._parameters_errand.run(lambda: [ground.easyconfig_parameters(package, reach)], _PATIENCE)
            self._parameters = (read and read[0]) or self._parameters
        if with_history and (is_new or self._history_errand.under_way):
            times = self._history_errand.run(
                lambda: (name, usual_times(name or "", ground.earlier_builds(package, reach))), _PATIENCE
            )
            if times is not None and times[0] == name:
                self._usual = times[1]

    def _remember(self, moved_on: bool) -> None:
        """The last look at an easyconfig can come just before its end."""
        package, seen_running = self._package, self._seen_running
        self._seen_running = False
        if moved_on and package.step in (*LAST_STEPS, "module"):
            package = replace(package, verdict="succeeded")
        record = ground.record_of(package, self._suites)
        if record is not None and seen_running and not self._is_partial_run:
            with contextlib.suppress(OSError):  # a history is a convenience
                self._save_errand.run(lambda: history.save(record), _PATIENCE)
