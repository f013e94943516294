"""`ebwatch doctor`."""

from __future__ import annotations

import argparse

from ebwatch.alerts.send_test import send_test
from ebwatch.base.errors import EXIT_FAILED, EXIT_OK, UsageError
from ebwatch.cli.console import print_error, print_line
from ebwatch.codec import to_json
from ebwatch.config.load import Config
from ebwatch.model import SCHEMA
from ebwatch.system.capabilities import capabilities


def main(arguments: argparse.Namespace, config: Config) -> int:
    if arguments.send_test and not (config.webhooks or config.on_event or config.heartbeat):
        raise UsageError(
            "there is no channel to test. Give --webhook, --on-event or --heartbeat, or set one in the config"
        )
    sources = tuple(capabilities(config.read_memory))
    deliveries = send_test(config) if arguments.send_test else ()
    failed = [delivery.channel for delivery in deliveries if delivery.state != "sent"]
    if failed:
        print_error(f"the test alert did not reach {', '.join(failed)}")
    status = EXIT_FAILED if failed else EXIT_OK
    if arguments.json:
        print_line(to_json({"schema": SCHEMA, "sources": sources, "deliveries": deliveries}, indent=2))
        return status
    for source in sources:
        print_line(f"{source.name:<13}{'available' if source.available else 'NOT AVAILABLE':<15}{source.detail}")
        if source.remedy:
            print_line(f"{'':<28}{source.remedy}")
    for delivery in deliveries:
        print_line(
            f"{delivery.channel:<12} {'sent' if delivery.state == 'sent' else 'FAILED':<15}{delivery.detail}".rstrip()
        )
    return status
