"""`ebwatch status`."""

from __future__ import annotations

import argparse
from dataclasses import replace

from ebwatch.cli.common import exit_status, take_snapshot
from ebwatch.cli.console import print_error, print_line
from ebwatch.codec import to_json
from ebwatch.config.load import Config
from ebwatch.render.status import status_lines


def main(arguments: argparse.Namespace, config: Config) -> int:
    snapshot = take_snapshot(arguments, config)
    if not (snapshot.builds or arguments.targets or arguments.pid or arguments.host):
        snapshot = replace(snapshot, notes=(*snapshot.notes, *_recent_failures(config)))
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


def _recent_failures(config: Config) -> list[str]:
    # Only now, since a look at a running build must start quickly.
    from ebwatch.past.search import recent_failures
    from ebwatch.render.history import recent_failures_note

    failures = recent_failures(config)
    return [recent_failures_note(failures)] if failures else []
