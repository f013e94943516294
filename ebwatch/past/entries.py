"""Past builds as one source tells them, and how the accounts of several sources are joined."""

from __future__ import annotations

import contextlib
import fnmatch
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from datetime import datetime

from ebwatch.model import Package
from ebwatch.outlook.estimate import Record


@dataclass(frozen=True)
class Entry:
    """One build of one package, which lay somewhere between `began` and `ended`."""

    package: Package
    began: float | None
    ended: float | None
    unseen_seconds: float = 0.0

    def as_record(self) -> Record:
        package = self.package
        return Record(package.name, self.began or 0, package.state == "succeeded", (), {}, package, self.unseen_seconds)


def entry_of_record(record: Record) -> Entry:
    package = record.as_package()
    seconds = package.seconds if package.seconds is not None else sum(one.seconds or 0 for one in record.steps)
    return Entry(package, record.started, record.started + seconds, record.unseen_seconds)


def entry_of_package(package: Package) -> Entry:
    with contextlib.suppress(ValueError, OverflowError):
        began = datetime.fromisoformat(package.started or "").timestamp()
        return Entry(package, began, began + (package.seconds or 0))
    return Entry(package, None, None)


def matches(name: str, pattern: str) -> bool:
    """Case is ignored, and a package may be written as `zlib`, `zlib/1.3`, `zlib-1.3` or `zlib-1.3.eb`."""
    short = "/".join(name.split("/")[-2:])
    spellings = (name, short, short.partition("/")[0], short.replace("/", "-"), f"{short.replace('/', '-')}.eb")
    return any(fnmatch.fnmatchcase(one.lower(), pattern.lower()) for one in spellings)


class EntryList:
    """Each build is in it once. What was added first is believed first, and the rest fills its gaps."""

    def __init__(self) -> None:
        self._by_name: dict[str, list[Entry]] = {}

    def add(self, entries: Iterable[Entry], only_known: bool = False, may_repeat: bool = False) -> None:
        """The entries of one source. They are all different builds, unless they `may_repeat`.

        With `only_known`, they only fill the gaps of the builds that are listed already.
        """
        from_earlier_sources = {name: len(known) for name, known in self._by_name.items()}
        for entry in entries:
            known = self._by_name.setdefault(entry.package.name, [])
            earlier = range(len(known) if may_repeat else from_earlier_sources.get(entry.package.name, 0))
            same = [at for at in earlier if _is_same(known[at], entry)]
            if same:
                nearest = min(same, key=lambda at: abs((known[at].began or 0) - (entry.began or 0)))
                known[nearest] = _joined(known[nearest], entry)
            elif not only_known:
                known.append(entry)

    def newest_first(self) -> list[Entry]:
        entries = (entry for known in self._by_name.values() for entry in known)
        return sorted(entries, key=lambda entry: (entry.began or 0, entry.ended or 0), reverse=True)


def _is_same(one: Entry, other: Entry) -> bool:
    if one.began is None or one.ended is None or other.began is None or other.ended is None:
        return False
    hosts = {host.partition(".")[0] for host in (one.package.host, other.package.host) if host}
    states = {one.package.state, other.package.state} - {"unknown"}
    jobs = {one.package.job, other.package.job} - {None}
    contradict = len(hosts) > 1 or len(jobs) > 1 or (len(states) > 1 and "succeeded" in states)
    return not contradict and one.began <= other.ended and other.began <= one.ended


def _joined(first: Entry, second: Entry) -> Entry:
    if first.package.state == "unknown":
        first, second = second, first
    gaps = [one.name for one in fields(Package) if getattr(first.package, one.name) in (None, ())]
    package = replace(first.package, **{name: getattr(second.package, name) for name in gaps})
    if package.state == "succeeded":  # eb has deleted its temporary log
        logs = [one for one in (first.package.log, second.package.log) if one and "/easybuild/easybuild-" in one]
        package = replace(package, error=None, log=logs[0] if logs else package.log)
    return replace(first, package=package, unseen_seconds=max(first.unseen_seconds, second.unseen_seconds))
