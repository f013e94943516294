"""`ebwatch status`."""

from __future__ import annotations

import argparse

from ebwatch.cli.common import exit_status, look_once
from ebwatch.cli.console import complain, say
from ebwatch.codec import to_json
from ebwatch.config.load import Config
from ebwatch.render.status import status_lines


def main(arguments: argparse.Namespace, config: Config) -> int:
    snapshot = look_once(arguments, config)
    if arguments.json:
        say(to_json({"schema": snapshot.schema, "builds": snapshot.builds}, indent=2))
        for note in snapshot.notes:
            complain(note)
    else:
        where = "there" if arguments.host or arguments.slurm else "on this node"
        nothing = "No build matches that." if arguments.targets else f"No EasyBuild build of yours is running {where}."
        say("\n".join(status_lines(snapshot)).rstrip() if snapshot.builds else "\n".join((nothing, *snapshot.notes)))
    return exit_status(snapshot, count_stalls=True)
