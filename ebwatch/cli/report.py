"""`ebwatch report`."""

from __future__ import annotations

import argparse

from ebwatch.base.errors import UsageError
from ebwatch.cli.common import exit_status, relevant_builds, take_snapshot
from ebwatch.cli.console import print_error, print_line
from ebwatch.codec import to_json
from ebwatch.config.load import Config
from ebwatch.render.report import report


def main(arguments: argparse.Namespace, config: Config) -> int:
    snapshot = take_snapshot(arguments, config)
    for note in snapshot.notes:
        print_error(note)
    if not snapshot.builds:
        raise UsageError("there is no build to report on. Name its log or its eb-* directory")
    text = report(relevant_builds(snapshot))
    print_line(to_json({"schema": snapshot.schema, "markdown": text}) if arguments.json else text)
    return exit_status(snapshot, count_stalls=False)
