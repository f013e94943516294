"""The messages that tell which packages a run of eb consists of."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import replace

from ebwatch.parsers import easybuild_wording as wording
from ebwatch.parsers.dependencies import DependencyFinder, Easyconfig
from ebwatch.parsers.session import PlannedPackage, Session

MAX_PACKAGES = 10_000


class PlanMessages:
    """Handles the messages about the plan, and keeps `session.run` and `session.plan` true."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._parsed: dict[str, Easyconfig] = {}  # by file
        self._file = ""  # that is being parsed
        self._finder = DependencyFinder(self._parsed)

    def on_parsing(self, path: str) -> None:
        self._file = path
        if len(self._parsed) < 3 * MAX_PACKAGES:
            self._parsed[path] = Easyconfig()

    def on_parameter(self, text: str) -> None:
        name, _, value = text.partition(": value ")
        if self._file in self._parsed:
            self._parsed[self._file].set(name, value.rpartition(" (type: ")[0])

    def on_max_failed_tests(self, number: str) -> None:
        if len(self._session.max_failed_tests) < MAX_PACKAGES:
            self._session.max_failed_tests[self._file] = int(number)

    def on_easystack(self, path: str) -> None:
        self._session.run = replace(self._session.run, easystack=path)

    def on_already_installed(self, name: str) -> None:
        file = next((path for path, one in self._parsed.items() if one.module_name == name), None)
        self._add([PlannedPackage(name, file, was_installed=True)])

    def command_line(self, text: str) -> None:
        run = self._session.run
        if run.easystack:  # eb logs it again for each entry
            self._session.run = replace(run, entries_begun=run.entries_begun + 1)
        else:
            self._session.run = replace(run, options=text)

    def resolved(self, text: str) -> None:
        self._extend([PlannedPackage(name, file or None) for file, name in wording.PLAN_ENTRY.findall(text)])

    def submitted(self, text: str) -> None:
        jobs = dict(re.findall(r"\((\S{1,300})\): (\d{1,20})", text))
        self._add(map(PlannedPackage, jobs))
        planned = tuple(replace(one, job=jobs.get(one.name, one.job)) for one in self._session.run.planned)
        self._session.run = replace(self._session.run, planned=planned)

    def first_package_begins(self) -> None:
        """Without --robot no plan is logged, and eb builds what its arguments name."""
        session = self._session
        if session.plan or "--try-" in session.options:
            return
        installed = {one.file for one in session.run.planned}
        files = [path for wanted in session.run.arguments for path in self._parsed if _is_named_by(wanted, path)]
        names = {path: self._name_of(path) for path in files if path not in installed}
        self._extend([PlannedPackage(name, path) for path, name in names.items() if name])

    def package_begins(self, name: str, file: str | None) -> None:
        """Only now is its name sure, since a site may have another naming scheme."""
        session, run = self._session, self._session.run
        guess = next((one.name for one in run.planned if file and one.file == file), name)
        if guess != name:

            def renamed(names: Iterable[str]) -> tuple[str, ...]:
                return tuple(name if one == guess else one for one in names)

            planned = (replace(one, name=renamed([one.name])[0], needs=renamed(one.needs)) for one in run.planned)
            session.run, session.plan = replace(run, planned=tuple(planned)), renamed(session.plan)
        self._add([PlannedPackage(name, file)])

    def named_in_summary(self, name: str) -> None:
        """A console has no plan, but EasyBuild 5 lists it at the end."""
        self._add([PlannedPackage(name)])

    def _name_of(self, path: str) -> str | None:
        return self._parsed[path].module_name or wording.module_name(path)

    def _extend(self, packages: list[PlannedPackage]) -> None:
        """Each entry of an easystack has a plan of its own."""
        session = self._session
        begun = [one.name for one in (*session.run.finished, session.package) if one.name]
        session.plan = (*begun, *(one.name for one in packages))
        self._add(packages)

    def _add(self, packages: Iterable[PlannedPackage]) -> None:
        planned = {one.name: one for one in self._session.run.planned}
        for package in packages:
            if package.name not in planned and len(planned) < MAX_PACKAGES:
                easyconfig = self._parsed.get(package.file or "")
                needs = self._finder.add(package.name, easyconfig) if easyconfig else ()
                planned[package.name] = replace(package, needs=needs)
        if len(planned) != len(self._session.run.planned):
            self._session.run = replace(self._session.run, planned=tuple(planned.values()))


def _is_named_by(argument: str, path: str) -> bool:
    name = os.path.basename(argument.rstrip("/"))
    is_directory = not name.endswith(".eb") and name not in (".", "..")
    return os.path.basename(path) == name or (is_directory and f"/{name}/" in path)
