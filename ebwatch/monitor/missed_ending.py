"""How a build of this node ended while no watcher ran, from what it has left."""

from __future__ import annotations

import contextlib
import os
from dataclasses import replace
from datetime import datetime

from ebwatch.base.acting_user import acting_as
from ebwatch.base.errors import UsageError
from ebwatch.base.units import iso_time
from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.follow.installed_logs import InstalledLogs
from ebwatch.model import Build, Package
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.monitor.source import SnapshotSource, snapshot_once
from ebwatch.store.live_builds import LiveBuild, LocalProcess
from ebwatch.system import procfs

_CLOCK_SLACK = 2.0
_LONGEST_GAP = 300.0  # between two packages of one run


def local_process(source: SnapshotSource, build: Build) -> LocalProcess | None:
    monitor = source.monitors.get(build.id) if isinstance(source, NodeMonitor) else None
    if monitor is None or monitor.location.root is None:
        return None
    location, installation = monitor.location, monitor.observation.log.session.package.install_directory
    software = os.path.dirname(os.path.dirname(installation)) if installation else None
    path = location.directory or location.log
    return LocalProcess(_pid_namespace(), monitor.location.root.start_ticks, path, software, location.owner)


def missed_ending(live: LiveBuild, config: Config) -> Build | None:
    """May block. None unless its process is known to have gone. It is `gone` if nothing tells how it ended."""
    process = live.process
    if process is None or live.build.pid is None or process.pid_namespace != _pid_namespace():
        return None
    stat = procfs.stat(live.build.pid)
    if stat is not None and stat.alive and stat.start_ticks == process.start_ticks:
        return None
    if stat is None and procfs.exists_unseen(live.build.pid):
        return None
    if ending := _by_its_log(process.path, config):
        return ending
    with contextlib.suppress(OSError), acting_as(process.owner):
        ending = _by_installed_logs(live, process)
    return ending or _as_gone(live.build)


def _as_gone(build: Build) -> Build:
    packages = (replace(one, state="unknown") if _is_unfinished(one) else one for one in build.packages)
    return replace(build, state="unknown", gone=True, packages=tuple(packages))


def _pid_namespace() -> str:
    return f"{os.uname().nodename} {procfs.link('/proc/self/ns/pid')}"


def _is_unfinished(package: Package) -> bool:
    return package.state in ("running", "pending")


def _by_its_log(path: str | None, config: Config) -> Build | None:
    if path is None or not os.path.exists(path):
        return None
    try:
        source = NodeMonitor(Finder(Targets([path])), replace(config, kill_stalled_after=None, keep_evidence=False))
    except UsageError:
        return None
    try:
        return next((build for build in snapshot_once(source).builds if build.ended and not build.gone), None)
    finally:
        source.close()


def _by_installed_logs(live: LiveBuild, process: LocalProcess) -> Build | None:
    """eb deletes its directory on success, but so may others. Each package must have installed a log of this run."""
    build = live.build
    if process.software_directory is None or not build.packages:
        return None
    logs = InstalledLogs(process.software_directory)
    packages, ended_at = [], live.seen_at
    for package in build.packages:
        if _is_unfinished(package):
            # A log from before this run, or from a later attempt, says nothing about it.
            latest_start = live.seen_at if package.state == "running" else ended_at + _LONGEST_GAP
            installed = _installed(logs, package.name, build.host, latest_start, earliest_end=live.seen_at)
            if installed is None:
                return None
            ended_at = max(ended_at, _end_time(installed))
            packages.append(replace(installed, needs=package.needs))
        elif package.state in ("succeeded", "skipped"):
            packages.append(package)
        else:
            return None
    built = [one for one in packages if one.state == "succeeded"]
    if not built:
        return None
    return replace(
        build,
        state="succeeded",
        easyconfig=built[-1].name,
        step=None,
        elapsed=built[-1].seconds,
        packages=tuple(packages),
        ended_at=iso_time(ended_at),
    )


def _installed(
    logs: InstalledLogs, name: str, host: str | None, latest_start: float, earliest_end: float
) -> Package | None:
    for record in logs.of_software(name):
        package = record.package
        if package is None or record.easyconfig != name or _node(package.host) != _node(host):
            continue
        if record.started <= latest_start + _CLOCK_SLACK and _end_time(package) >= earliest_end - _CLOCK_SLACK:
            return package
    return None


def _node(host: str | None) -> str:
    return (host or "").partition(".")[0]


def _end_time(package: Package) -> float:
    return datetime.fromisoformat(package.started).timestamp() + (package.seconds or 0) if package.started else 0.0
