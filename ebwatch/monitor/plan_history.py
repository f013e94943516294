"""Load what earlier builds say about each package of a run's plan."""

from __future__ import annotations

from ebwatch.base.background import BackgroundCall
from ebwatch.follow.earlier_builds import Expectations, expectations, software_directory
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.outlook.packages import name_of_file, unresolved_files

_TIMEOUT = 0.5


class PlanHistory:
    """Each package is looked up once, and once more if the software directory becomes known only later."""

    def __init__(self, location: BuildLocation) -> None:
        self.known = Expectations({}, {})
        self._location = location
        self._call: BackgroundCall[Expectations] = BackgroundCall("read-plan-history")
        self._asked: set[str] = set()
        self._directory: str | None = None
        self._plan: object = None

    def update(self, log: LogState) -> None:
        session, run = log.session, log.session.run
        names: set[str] = set()
        if not self._call.pending:
            if self._directory is None and (directory := software_directory(session)):
                self._directory, self._asked, self._plan = directory, set(), None
            plan = (run.planned, run.options, log.easystack_entries)
            if plan == self._plan:
                return
            self._plan = plan
            names = {one.name for one in run.planned}
            names.update(map(name_of_file, unresolved_files(session, log.easystack_entries)))
            names -= self._asked
            if not names:
                return
            self._asked |= names
        directory, host_path = self._directory, self._location.host_path
        found = self._call.run(lambda: expectations(names, directory and host_path(directory), run.started), _TIMEOUT)
        if found is not None:
            self.known = Expectations(self.known.seconds | found.seconds, self.known.peaks | found.peaks)
