"""`ebwatch [TARGET...]`."""

from __future__ import annotations

import argparse
import signal
import threading

from ebwatch.cli.console import is_terminal, say
from ebwatch.cli.headless import Headless
from ebwatch.cli.looking import exit_status, make_monitor
from ebwatch.config import Config
from ebwatch.model import Snapshot
from ebwatch.monitor.local import Monitor
from ebwatch.monitor.service import Service
from ebwatch.themes import load_theme


def wants_dashboard(arguments: argparse.Namespace) -> bool:
    return not (arguments.headless or arguments.json) and is_terminal()


def main(arguments: argparse.Namespace, config: Config) -> int:
    return watch(make_monitor(arguments, config), arguments)


def watch(monitor: Monitor, arguments: argparse.Namespace) -> int:
    theme = load_theme(monitor.config.theme)
    service = Service(monitor, complain=lambda line: None)
    if wants_dashboard(arguments):
        from ebwatch.cli.dashboard import show_dashboard

        show_dashboard(service, theme, arguments)
    else:
        headless = Headless(service, arguments, say)
        service.start()
        wait_until_told(headless.done)
    service.stop()
    return exit_status(service.snapshot or Snapshot(), count_stalls=arguments.exit_on_stall)


def wait_until_told(done: threading.Event) -> None:
    """Until `done`, SIGTERM or Ctrl-C. After that, a second Ctrl-C stops ebwatch without sending its last alerts."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: signals.append(number))
    while not done.wait(0.25) and not signals:
        pass
    signal.signal(signal.SIGINT, signal.default_int_handler)
