"""`ebwatch status`."""

from __future__ import annotations

import argparse

from ebwatch.cli.common import exit_status, take_snapshot
from ebwatch.cli.console import print_error, print_line
from ebwatch.codec import to_json
from ebwatch.config.load import Config
from ebwatch.render.status import status_lines


def main(arguments: argparse.Namespace, config: Config) -> int:
    snapshot = take_snapshot(arguments, config)
    if arguments.json:
        print_line(to_json({"schema": snapshot.schema, "builds": snapshot.builds}, indent=2))
        for note in snapshot.notes:
            print_error(note)
    elif snapshot.builds:
        print_line("\n".join(status_lines(snapshot)).rstrip())
    else:
        where = "there" if arguments.host or arguments.slurm else "on this node"
        nothing = "No build matches that." if arguments.targets else f"No EasyBuild build of yours is running {where}."
        print_line("\n".join((nothing, *snapshot.notes)))
    return exit_status(snapshot, count_stalls=True)
