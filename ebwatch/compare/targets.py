"""Turn the two words of the command line into two sides."""

from __future__ import annotations

import contextlib
import os
from typing import NamedTuple

from ebwatch.base.acting_user import User, acting_as
from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import safe
from ebwatch.compare.named_results import NamedResults
from ebwatch.compare.result import Kind
from ebwatch.compare.side import Side
from ebwatch.discovery.targets import Expansion
from ebwatch.follow.compressed import STDIN
from ebwatch.follow.directory import ANY_LOG, MAIN_LOG, installed_log, list_logs
from ebwatch.follow.owner import owner_of_path
from ebwatch.model import Build, Snapshot
from ebwatch.outlook.names import suite_name
from ebwatch.parsers.rules import Rules
from ebwatch.store import history


class Target(NamedTuple):
    """One build, and the files in which the names of its tests are."""

    word: str
    kind: Kind
    build: Build
    paths: tuple[str, ...] = ()
    owner: User | None = None


def path_of(word: str) -> str:
    """An installation directory and the name of a past build stand for their logs."""
    path = os.path.expanduser(word)
    if word == STDIN:
        return word
    if os.path.lexists(path):
        with contextlib.suppress(OSError), acting_as(owner_of_path(path)):
            return installed_log(path, 0) or word
        return word
    past = [record.as_package() for record in history.load(word) if record.easyconfig == word]
    if not past:
        return word
    if past[0].log is None or not os.path.exists(past[0].log):
        raise UsageError(f"the log of the last build of {word} is gone. Give a copy of it, or its test reports")
    return past[0].log


def target_of(word: str, found: Expansion, snapshot: Snapshot) -> Target:
    """Raises UsageError unless the snapshot has one build, with tests."""
    if not snapshot.builds:
        raise UsageError(f"{word} matches no build. Give an eb-* directory, a log, test reports or saved evidence")
    if len(snapshot.builds) > 1:
        examples = " or ".join(build.path or build.id for build in snapshot.builds[:2])
        raise UsageError(f"{word} holds {len(snapshot.builds):,} builds. Name one, such as {examples}")
    (build,) = snapshot.builds
    if not (build.tests.total or build.suites or build.failures):
        state = f": its state is {build.state}, in the {build.step} step" if build.step else ""
        why = " ".join(build.notes) or "Give a build that has reached its tests, its log, or its JUnit reports"
        raise UsageError(f"{word} shows no test results{state}. {why}")
    if found.evidence:
        return Target(word, "evidence", build)
    owner = next(iter(found.owners.values()), None)
    if found.reports:
        return Target(word, "reports", build, tuple(found.reports), owner)
    paths = [path for path in found.files if path != STDIN]
    with acting_as(owner):
        for directory in found.directories:
            paths += _logs_in(directory, build)
    return Target(word, "log", build, tuple(paths), owner)


def _logs_in(directory: str, build: Build) -> list[str]:
    """The main log and, since each package has its own, that of the package."""
    software = (build.easyconfig or "").partition("/")[0]
    logs = list_logs(directory, ANY_LOG)
    own = [log.path for log in logs if software and log.name.startswith(f"easybuild-{software}-")]
    return own[-1:] or [log.path for log in logs if MAIN_LOG.match(log.name)][-1:]


def make_sides(a: Target, b: Target, rules: Rules) -> tuple[Side, Side]:
    keeps_variants = a.kind == b.kind == "reports" or (_has_variants(a.build) and _has_variants(b.build))
    first = Side("A", safe(a.word), a.kind, a.build, keeps_variants)
    second = Side("B", safe(b.word), b.kind, b.build, keeps_variants)
    for target, side, other in ((a, first, second), (b, second, first)):
        side.named = NamedResults({name.key[-1] for name in (*other.failed, *other.flaky)}, keeps_variants)
        with acting_as(target.owner):
            for path in target.paths:
                if target.kind == "reports":
                    side.named.read_reports(path, rules)
                else:
                    side.named.read_log(path, target.build.easyconfig, rules)
    return first, second


def _has_variants(build: Build) -> bool:
    return any(suite_name(suite.name) != suite_name(suite.name, keeps_variant=True) for suite in build.suites)
