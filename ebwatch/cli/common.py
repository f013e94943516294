"""What the commands that take targets share."""

from __future__ import annotations

import argparse
from dataclasses import replace

from ebwatch.base.errors import EXIT_FAILED, EXIT_OK, EXIT_STALLED, EXIT_USAGE
from ebwatch.cli.console import complain
from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.model import Snapshot
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.monitor.source import SnapshotSource, snapshot_once
from ebwatch.service.metrics_file import MetricsFile
from ebwatch.store import evidence


def make_monitor(arguments: argparse.Namespace, config: Config) -> SnapshotSource:
    once = arguments.command != "watch"
    if once:  # a look never acts, whatever the config file says
        config = replace(config, kill_stalled_after=None)
    if arguments.host or arguments.slurm:
        from ebwatch.remote.cluster import Cluster, remote_targets
        from ebwatch.remote.hosts import expand_hosts
        from ebwatch.remote.messages import AgentOptions

        order = AgentOptions(remote_targets(arguments.targets), tuple(arguments.pid), once=once)
        return Cluster(expand_hosts(arguments.host), arguments.slurm, order, config)
    targets = Targets(arguments.targets)
    return NodeMonitor(Finder(targets, arguments.pid), config, saved=[evidence.load(path) for path in targets.evidence])


def look_once(arguments: argparse.Namespace, config: Config) -> Snapshot:
    # The file that the config names belongs to a watcher that stays.
    metrics = MetricsFile(arguments.metrics_file, complain) if arguments.metrics_file else None
    monitor = make_monitor(arguments, config)
    try:
        snapshot = snapshot_once(monitor)
    finally:
        monitor.close()
    if metrics is not None:
        metrics.close(snapshot)
    return snapshot


def exit_status(snapshot: Snapshot, count_stalls: bool) -> int:
    """Leftovers of old builds do not count beside a live one."""
    states = {build.state for build in snapshot.builds if not build.leftover} or {
        build.state for build in snapshot.builds
    }
    if count_stalls and "stalled" in states:
        return EXIT_STALLED
    if states & {"failed", "died", "cancelled"}:
        return EXIT_FAILED
    return EXIT_USAGE if count_stalls and "unreachable" in states else EXIT_OK
