"""`ebwatch status`."""

from __future__ import annotations

import argparse

from ebwatch.cli.console import complain, say
from ebwatch.cli.looking import exit_status, make_monitor, take_one_look
from ebwatch.codec import to_json
from ebwatch.config import Config
from ebwatch.render.status import status_lines


def main(arguments: argparse.Namespace, config: Config) -> int:
    snapshot = take_one_look(make_monitor(arguments, config))
    if arguments.json:
        say(to_json({"schema": snapshot.schema, "builds": snapshot.builds}, indent=2))
        for note in snapshot.notes:
            complain(note)
    else:
        nothing = (
            "No build matches that." if arguments.targets else "No EasyBuild build of yours is running on this node."
        )
        say("\n".join(status_lines(snapshot)).rstrip() if snapshot.builds else "\n".join((nothing, *snapshot.notes)))
    return exit_status(snapshot, count_stalls=True)
