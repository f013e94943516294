"""`ebwatch [TARGET...]`."""

from __future__ import annotations

import argparse
import os
import signal
import threading

from ebwatch.cli.common import exit_status, make_source
from ebwatch.cli.console import is_terminal, print_error, print_line
from ebwatch.cli.headless import EventPrinter
from ebwatch.cli.printer import Printer
from ebwatch.config.load import Config
from ebwatch.interface import Update
from ebwatch.model import Snapshot
from ebwatch.monitor.source import SnapshotSource
from ebwatch.service.loop import Service
from ebwatch.system.slurm_client import job_of
from ebwatch.themes import ThemeSpec, load_theme

_LAST_LINES_SECONDS = 1.0


def wants_dashboard(arguments: argparse.Namespace) -> bool:
    return not (arguments.headless or arguments.json) and is_terminal()


def main(arguments: argparse.Namespace, config: Config) -> int:
    return watch(make_source(arguments, config), arguments)


def watch(source: SnapshotSource, arguments: argparse.Namespace) -> int:
    theme = load_theme(source.config.theme)
    errors = Printer(print_error, "stderr")
    service = Service(source, errors)
    if wants_dashboard(arguments):
        _watch_in_dashboard(service, theme, arguments, errors)
    else:
        _watch_headless(service, arguments, errors)
    return exit_status(service.snapshot or Snapshot(), count_stalls=arguments.exit_on_stall)


def _watch_headless(service: Service, arguments: argparse.Namespace, errors: Printer) -> None:
    output = Printer(print_line, "stdout", errors)
    event_printer = EventPrinter(service, arguments, output, errors)
    service.start()
    signalled = _wait_for_event_or_signal(event_printer.done)
    # Slurm signals all of a job's processes at once, so the build is about to end too.
    service.stop(expects_ending=signalled and job_of(os.environ) is not None)
    for printer in (output, errors):
        printer.close(timeout=_LAST_LINES_SECONDS if signalled else None)


def _watch_in_dashboard(service: Service, theme: ThemeSpec, arguments: argparse.Namespace, errors: Printer) -> None:
    from ebwatch.cli.dashboard import show_dashboard

    reason = show_dashboard(service, theme, arguments, errors)
    if reason == "hung-up" and service.sends_alerts:
        _wait_for_event_or_signal(_no_build_left(service, arguments))
    service.stop()
    if reason not in ("hung-up", "terminated"):
        _wait_for_event_or_signal(errors.written())
    errors.close(_LAST_LINES_SECONDS)


def _no_build_left(service: Service, arguments: argparse.Namespace) -> threading.Event:
    done = threading.Event()

    def on_update(update: Update) -> None:
        live = [build for build in update.snapshot.builds if not build.ended and not build.leftover]
        if not live or (arguments.exit_on_stall and any(build.state == "stalled" for build in live)):
            done.set()

    service.subscribe(on_update)
    return done


def _wait_for_event_or_signal(done: threading.Event) -> bool:
    """Returns whether SIGTERM or Ctrl-C ended the wait. A second Ctrl-C gives up the last alerts."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: signals.append(number))
    while not done.wait(0.25) and not signals:
        pass
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return bool(signals)
