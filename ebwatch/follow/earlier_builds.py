"""Gather, from files, what the outlook of a run and its packages rests on. Any call here may block."""

from __future__ import annotations

import contextlib
import glob
import itertools
import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Callable, NamedTuple

from ebwatch.base.acting_user import acting_as
from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import safe
from ebwatch.follow.compressed import open_log
from ebwatch.follow.installed_logs import InstalledLogs, version_of_log
from ebwatch.follow.owner import reader_of
from ebwatch.outlook.estimate import Record, record_of, usual_seconds
from ebwatch.outlook.job_size import recent_peak
from ebwatch.outlook.known_failures import past_tests
from ebwatch.parsers.easyconfig import read_parameters
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.session import Installation, Session
from ebwatch.store import history

_MAX_EASYCONFIG = 2 << 20
_MAX_INSTALLED_LOG = 500 << 20
_CHUNK = 1 << 18


class Expectations(NamedTuple):
    """The usual times and the earlier peaks of memory, by package."""

    seconds: dict[str, float]
    peaks: dict[str, int]


def software_directory(session: Session) -> str | None:
    """Where the run installs to, as far as its log has said."""
    given = (word.removeprefix("--").partition("=") for word in session.run.words if word.startswith("--"))
    options = {name: value for name, _, value in given}
    if options.get("installpath-software"):
        return options["installpath-software"]
    if top := options.get("installpath") or options.get("prefix"):
        return os.path.join(top, options.get("subdir-software", "software"))
    directory = session.package.install_directory
    return directory and os.path.dirname(os.path.dirname(directory))


def expectations(names: Collection[str], software: str | None, before: float | None) -> Expectations:
    """From the builds that began `before` this run: the history or, failing that, the installed logs."""
    found = Expectations({}, {})
    installed = InstalledLogs(software) if software else None

    def is_earlier(record: Record) -> bool:
        return before is None or record.started < before

    with acting_as(None):
        stored_by_name = history.load_each(names)
    for name, stored in stored_by_name.items():
        records = list(filter(is_earlier, stored))
        own = [record for record in records if record.easyconfig == name]
        if installed and not any(record.succeeded for record in own):
            timed = (one for one in installed.of_software(name) if one.as_package().seconds is not None)
            records += itertools.islice(filter(is_earlier, timed), 1)
        if (seconds := usual_seconds(name, records)) is not None:
            found.seconds[name] = seconds
        if peak := recent_peak(own):
            found.peaks[name] = peak
    if installed:
        installed.save()
    return found


def installed_since(software: str, name: str, since: float) -> Record | None:
    """The build of this package that has installed its log since then, with the times of its steps."""
    summary = next(InstalledLogs(software).of_software(name), None)
    if summary is None or summary.easyconfig != name or summary.started < since:
        return None
    record = _read_installed(summary.as_package().log or "")
    return record and replace(record, package=replace(summary.as_package(), steps=record.steps))


def easyconfig_parameters(package: Installation, host_path: Callable[[str], str]) -> dict[str, object]:
    for path in filter(None, (package.dumped_easyconfig, package.easyconfig_file)):
        with contextlib.suppress(OSError), open(os.open(host_path(path), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if parameters := read_parameters(file.read(_MAX_EASYCONFIG) or b""):
                return parameters
    return {}


def earlier_builds(package: Installation, host_path: Callable[[str], str]) -> list[Record]:
    """The history and, where that has no success of this easyconfig, the log of an installed version."""
    name = safe(package.name or "")
    with acting_as(None):
        records = [record for record in history.load(name) if int(record.started) != int(package.started or 0)]
    successes = {record.easyconfig for record in records if record.succeeded}
    if name in successes or package.install_directory is None:
        return records
    for path in _installed_logs(host_path(os.path.dirname(package.install_directory)), package.install_directory):
        if any(one.endswith(f"/{version_of_log(path)}") for one in successes):
            break
        record = _read_installed(path)
        if record is not None and record.succeeded and record.started != package.started:
            with contextlib.suppress(OSError), acting_as(None):  # so that the log is read only once
                history.save(record)
            return [*records, record]
    return records


def _installed_logs(software_directory: str, own_directory: str) -> Iterator[str]:
    """This very version first, then the newest."""
    found = []
    for path in glob.glob(os.path.join(glob.escape(software_directory), "*", "easybuild", "easybuild-*.log*")):
        with contextlib.suppress(OSError):
            is_own = version_of_log(path) == os.path.basename(own_directory)
            if os.path.isfile(path):
                found.append((is_own, os.stat(path).st_mtime, path))
    return (path for _, _, path in sorted(found, reverse=True)[:3])


def _read_installed(path: str) -> Record | None:
    parser = LogParser()
    try:
        with acting_as(reader_of(path)):
            tail = open_log(path)
            while parser.size < _MAX_INSTALLED_LOG and (data := tail.read(_CHUNK)):
                parser.feed(data)
    except (OSError, UsageError):
        return None
    parser.finish()
    package, findings = parser.session.package, parser.findings()
    record = record_of(package, findings.suites)
    return record and replace(record, tests=past_tests(package, findings))
