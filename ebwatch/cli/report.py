"""`ebwatch report`."""

from __future__ import annotations

import argparse

from ebwatch.base.errors import UsageError
from ebwatch.cli.common import exit_status, look_once
from ebwatch.cli.console import complain, say
from ebwatch.codec import to_json
from ebwatch.config.load import Config
from ebwatch.render.report import report


def main(arguments: argparse.Namespace, config: Config) -> int:
    snapshot = look_once(arguments, config)
    for note in snapshot.notes:
        complain(note)
    if not snapshot.builds:
        raise UsageError("there is no build to report on. Name its log or its eb-* directory")
    text = report([build for build in snapshot.builds if not build.leftover] or snapshot.builds)
    say(to_json({"schema": snapshot.schema, "markdown": text}) if arguments.json else text)
    return exit_status(snapshot, count_stalls=False)
