"""Load what the outlook of the current package rests on: its easyconfig, and the times of earlier builds."""

from __future__ import annotations

from ebwatch.base.background import BackgroundCall
from ebwatch.follow.earlier_builds import earlier_builds, easyconfig_parameters
from ebwatch.follow.location import BuildLocation
from ebwatch.outlook.estimate import TypicalTimes, typical_times
from ebwatch.parsers.session import Installation

_TIMEOUT = 0.5


class OutlookLoader:
    """Reads once for each package, and again when the log names further files of it."""

    def __init__(self, location: BuildLocation) -> None:
        self._location = location
        self._start(Installation())

    def _start(self, package: Installation) -> None:
        self.parameters: dict[str, object] | None = None
        self.typical_times: TypicalTimes | None = None  # None until they are asked for
        self._package = package
        self._parameters_call: BackgroundCall[dict[str, object]] = BackgroundCall("read-easyconfig")
        self._history_call: BackgroundCall[TypicalTimes] = BackgroundCall("read-history")
        self._easyconfig_files: tuple[str | None, str | None] = (None, None)
        self._install_directory: str | None = None

    def update(self, package: Installation) -> None:
        if (package.name, package.started) != (self._package.name, self._package.started):
            self._start(package)
        self._package = package
        files = (package.dumped_easyconfig, package.easyconfig_file)
        if self._parameters_call.pending or (package.name and files != self._easyconfig_files):
            if not self._parameters_call.pending:
                self._easyconfig_files = files
            read = self._parameters_call.run(lambda: easyconfig_parameters(package, self._location.host_path), _TIMEOUT)
            self.parameters = read or self.parameters
        has_moved = package.install_directory != self._install_directory
        if self.typical_times is not None and (self._history_call.pending or has_moved):
            self.load_typical_times()

    def load_typical_times(self) -> TypicalTimes:
        package, host_path = self._package, self._location.host_path
        if not self._history_call.pending:
            self._install_directory = package.install_directory
        read = self._history_call.run(
            lambda: typical_times(package.name or "", earlier_builds(package, host_path)), _TIMEOUT
        )
        self.typical_times = read or self.typical_times or TypicalTimes()
        return self.typical_times
