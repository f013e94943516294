"""The packages in the logs that runs have left behind. Any call here may block."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ebwatch.config.load import Config
from ebwatch.discovery.finder import MAX_DIRECTORIES, Finder
from ebwatch.discovery.targets import Targets
from ebwatch.follow.directory import MAIN_LOG, list_logs
from ebwatch.model import Build, Package
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.monitor.source import snapshot_once
from ebwatch.parsers.session import Session

_DEEPEST = 20


def build_directories(parent: str, since: float, depth: int = 0) -> Iterator[str]:
    """The `eb-*` directories with a log that was written since then. --job and --bwrap put one inside another."""
    for path in glob.glob(os.path.join(glob.escape(parent), "eb-*")):
        if not os.path.islink(path):
            if any(log.modified >= since for log in list_logs(path, MAIN_LOG)):
                yield path
            if depth < _DEEPEST:
                yield from build_directories(path, since, depth + 1)


def main_logs(directory: str, since: float) -> list[str]:
    """For the directory that --tmp-logdir names."""
    return [log.path for log in list_logs(directory, MAIN_LOG) if log.modified >= since]


def read_runs(paths: Sequence[str], config: Config) -> Iterator[tuple[Build, list[Package]]]:
    """Each run, as `status` would judge it, with the packages that it has begun and is done with."""
    config = replace(config, kill_stalled_after=None, keep_evidence=False, read_memory=False, asks_slurm=False)
    for at in range(0, len(paths), MAX_DIRECTORIES):
        source = NodeMonitor(Finder(Targets(paths[at : at + MAX_DIRECTORIES])), config)
        try:
            builds = snapshot_once(source).builds
        finally:
            source.close()
        for build in builds:
            yield build, list(_past_packages(build, source.monitors[build.id].observation.log.session))


def _past_packages(build: Build, session: Session) -> Iterator[Package]:
    if session.is_dry_run:
        return
    for package in build.packages:
        was_built = package.state in ("succeeded", "unknown") and package.step is not None and not session.is_partial
        if was_built or package.state in ("failed", "cancelled", "blocked"):
            yield package
        elif package.state == "running" and build.log_only and build.state != "running":
            yield replace(package, state="unknown")
