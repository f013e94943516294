"""What the commands that take targets share."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace

from ebwatch.base import debug_log
from ebwatch.base.acting_user import acting_as
from ebwatch.base.errors import EXIT_FAILED, EXIT_OK, EXIT_STALLED, EXIT_USAGE, UsageError
from ebwatch.base.sanitize import register_environment
from ebwatch.cli.console import print_error
from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.follow.owner import owner_of_path
from ebwatch.model import Build, Snapshot
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.monitor.source import SnapshotSource, snapshot_once
from ebwatch.render.status import headline
from ebwatch.store import evidence


def make_source(arguments: argparse.Namespace, config: Config) -> SnapshotSource:
    register_environment(os.environ)  # a build that has ended may have been started from this shell
    once = arguments.command != "watch"
    if once:  # a single snapshot never kills, whatever the config file says
        config = replace(config, kill_stalled_after=None)
    if arguments.host or arguments.slurm:
        from ebwatch.remote.cluster import Cluster, remote_targets
        from ebwatch.remote.hosts import expand_hosts
        from ebwatch.remote.messages import AgentOptions

        options = AgentOptions(remote_targets(arguments.targets), tuple(arguments.pid), once=once)
        return Cluster(expand_hosts(arguments.host), arguments.slurm, options, config)
    targets = Targets(arguments.targets)
    return NodeMonitor(Finder(targets, arguments.pid), config, saved=list(map(_load_evidence, targets.evidence)))


def _load_evidence(path: str) -> Build:
    try:
        owner = owner_of_path(evidence.snapshot_file(path))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Check the path") from error
    with acting_as(owner):
        return evidence.load(path)


def take_snapshot(arguments: argparse.Namespace, config: Config) -> Snapshot:
    metrics = None
    if arguments.metrics_file:  # the file that the config names belongs to a watcher that stays
        from ebwatch.service.metrics_file import MetricsFile

        metrics = MetricsFile(arguments.metrics_file, print_error)
    source = make_source(arguments, config)
    try:
        snapshot = snapshot_once(source)
    finally:
        source.close()
    for build in snapshot.builds:
        debug_log.write(f"result: {headline(build)}")
    if metrics is not None:
        metrics.close(snapshot)
    return snapshot


def relevant_builds(snapshot: Snapshot) -> Sequence[Build]:
    """Builds that had ended before ebwatch started count only if there is no other."""
    return [build for build in snapshot.builds if not build.leftover] or snapshot.builds


def exit_status(snapshot: Snapshot, count_stalls: bool) -> int:
    states = {build.state for build in relevant_builds(snapshot)}
    if count_stalls and "stalled" in states:
        return EXIT_STALLED
    if states & {"failed", "died", "cancelled"}:
        return EXIT_FAILED
    return EXIT_USAGE if count_stalls and "unreachable" in states else EXIT_OK
