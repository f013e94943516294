"""`ebwatch [TARGET...]`."""

from __future__ import annotations

import argparse
import signal
import threading
from typing import Callable

from ebwatch.cli.common import exit_status, make_monitor
from ebwatch.cli.console import complain, is_terminal
from ebwatch.cli.headless import Headless
from ebwatch.cli.printer import Printer
from ebwatch.config.load import Config
from ebwatch.interface import Update
from ebwatch.model import Snapshot
from ebwatch.monitor.source import SnapshotSource
from ebwatch.service.loop import Service
from ebwatch.service.metrics_file import MetricsFile
from ebwatch.themes import ThemeSpec, load_theme

_LAST_LINES_SECONDS = 1.0


def wants_dashboard(arguments: argparse.Namespace) -> bool:
    return not (arguments.headless or arguments.json) and is_terminal()


def main(arguments: argparse.Namespace, config: Config) -> int:
    return watch(make_monitor(arguments, config), arguments)


def make_service(monitor: SnapshotSource, complain: Callable[[str], None]) -> Service:
    service = Service(monitor, complain)
    if monitor.config.metrics_file is not None:
        metrics = MetricsFile(monitor.config.metrics_file, lambda line: service.complain(line))
        service.on_snapshot, service.on_stop = metrics.update, metrics.close
    return service


def watch(monitor: SnapshotSource, arguments: argparse.Namespace) -> int:
    theme = load_theme(monitor.config.theme)
    service = make_service(monitor, complain)
    if wants_dashboard(arguments):
        _watch_in_dashboard(service, theme, arguments)
    else:
        headless = Headless(service, arguments)
        service.start()
        in_a_hurry = wait_until_told(headless.done)
        service.stop()
        headless.close(timeout=_LAST_LINES_SECONDS if in_a_hurry else None)
    return exit_status(service.snapshot or Snapshot(), count_stalls=arguments.exit_on_stall)


def _watch_in_dashboard(service: Service, theme: ThemeSpec, arguments: argparse.Namespace) -> None:
    from ebwatch.cli.dashboard import HUNG_UP, TERMINATED, show_dashboard

    printer = Printer(complain)
    outcome = show_dashboard(service, theme, arguments, printer)
    if outcome == HUNG_UP and service.dispatcher.has_channels:
        wait_until_told(_no_build_left(service, arguments))
    service.stop()
    if outcome not in (HUNG_UP, TERMINATED):
        wait_until_told(printer.written())
    printer.close(_LAST_LINES_SECONDS)


def _no_build_left(service: Service, arguments: argparse.Namespace) -> threading.Event:
    done = threading.Event()

    def look(update: Update) -> None:
        live = [build for build in update.snapshot.builds if not build.ended and not build.leftover]
        if not live or (arguments.exit_on_stall and any(build.state == "stalled" for build in live)):
            done.set()

    service.subscribe(look)
    return done


def wait_until_told(done: threading.Event) -> bool:
    """Until `done`, or else SIGTERM or Ctrl-C, for which it returns true. A second Ctrl-C gives up the last alerts."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: signals.append(number))
    while not done.wait(0.25) and not signals:
        pass
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return bool(signals)
