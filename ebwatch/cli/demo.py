"""`ebwatch demo`: start the processes in `ebwatch.demo`, and watch them like any build."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace

from ebwatch import demo
from ebwatch.base.errors import UsageError
from ebwatch.cli.watch import watch
from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.follow.directory import list_logs
from ebwatch.monitor.node_monitor import NodeMonitor

_STALL_AFTER = 5.0


def main(arguments: argparse.Namespace, config: Config) -> int:
    # A demo must not page anyone whom the config file names, nor leave files behind.
    config = replace(
        config,
        webhooks=config.webhooks if arguments.webhook else (),
        on_event=config.on_event if arguments.on_event else None,
        heartbeat=config.heartbeat if arguments.heartbeat else None,
        keep_evidence=False,
        metrics_file=config.metrics_file if arguments.metrics_file else None,
        thresholds=(),
    )
    if arguments.stall_after is None:
        config = replace(config, stall_after=_STALL_AFTER)
    with demo_build() as directory:
        os.environ["XDG_STATE_HOME"] = directory
        return watch(NodeMonitor(Finder(Targets([directory])), config), arguments)


@contextlib.contextmanager
def demo_build() -> Iterator[str]:
    """Yields its eb-* directory."""
    directory = tempfile.mkdtemp(prefix="eb-")
    command = [sys.executable, "-I", os.path.join(os.path.dirname(demo.__file__), "build.py"), directory]
    # It cleans up when its input ends, so even a killed ebwatch leaves nothing behind.
    build = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    try:
        while not list_logs(directory):
            if build.poll() is not None:
                raise UsageError(f"the demo could not start in {directory}. Set TMPDIR to a writable directory")
            time.sleep(0.02)
        yield directory
    finally:
        build.communicate()
        shutil.rmtree(directory, ignore_errors=True)
