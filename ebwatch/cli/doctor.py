"""`ebwatch doctor`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from ebwatch.alerts.send_test import send_test
from ebwatch.alerts.waiting import WaitingAlert, send_waiting, waiting_alerts
from ebwatch.base.errors import EXIT_FAILED, EXIT_OK, UsageError
from ebwatch.cli.console import print_error, print_line
from ebwatch.codec import to_json
from ebwatch.config.load import Config
from ebwatch.interface import Delivery
from ebwatch.model import SCHEMA, Source
from ebwatch.system.capabilities import capabilities


def main(arguments: argparse.Namespace, config: Config) -> int:
    if arguments.send_test and not config.has_channels:
        raise UsageError(
            "there is no channel to test. Give --webhook, --on-event or --heartbeat, or set one in the config"
        )
    if arguments.send_waiting and not config.has_alert_channels:
        raise UsageError("there is no channel to send to. Give the config file or the options that the watcher had")
    sources = tuple(capabilities(config.read_memory))
    deliveries = send_test(config) if arguments.send_test else ()
    failed = [delivery.channel for delivery in deliveries if delivery.state != "sent"]
    if failed:
        print_error(f"the test alert did not reach {', '.join(failed)}")
    status = EXIT_FAILED if failed else EXIT_OK
    if arguments.send_waiting and not send_waiting(config, print_error):
        status = EXIT_FAILED
    waiting = waiting_alerts(config)
    if waiting is None:
        print_error("cannot list the waiting alerts: the state directory does not answer")
    if arguments.json:
        print_line(
            to_json({"schema": SCHEMA, "sources": sources, "deliveries": deliveries, "waiting": waiting}, indent=2)
        )
    else:
        _print_table(sources, deliveries, waiting or ())
        if any(alert.configured for alert in waiting or ()) and not arguments.send_waiting:
            print_line(f"{'':<28}Run `ebwatch doctor --send-waiting` to send them.")
    return status


def _print_table(sources: Sequence[Source], deliveries: Sequence[Delivery], waiting: Sequence[WaitingAlert]) -> None:
    for source in sources:
        print_line(f"{source.name:<13}{'available' if source.available else 'NOT AVAILABLE':<15}{source.detail}")
        if source.remedy:
            print_line(f"{'':<28}{source.remedy}")
    for delivery in deliveries:
        result = "sent" if delivery.state == "sent" else "FAILED"
        print_line(f"{delivery.channel:<12} {result:<15}{delivery.detail}".rstrip())
    for alert in waiting:
        remark = "" if alert.configured else " (These settings do not have that channel.)"
        print_line(f"{alert.channel:<12} {'WAITING':<15}{alert.time} {alert.event.upper()} {alert.text}{remark}")
