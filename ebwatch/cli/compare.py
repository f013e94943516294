"""`ebwatch compare`."""

from __future__ import annotations

import argparse

from ebwatch.base.errors import EXIT_FAILED, EXIT_OK, UsageError
from ebwatch.cli.common import take_snapshot
from ebwatch.cli.console import print_line
from ebwatch.codec import to_json
from ebwatch.compare.comparison import compare
from ebwatch.compare.targets import Target, make_sides, path_of, target_of
from ebwatch.compare.text import comparison_lines
from ebwatch.config.load import Config
from ebwatch.discovery.targets import Targets
from ebwatch.follow.compressed import STDIN
from ebwatch.parsers.rules import load_rules

_EXIT_UNFINISHED = 3


def main(arguments: argparse.Namespace, config: Config) -> int:
    words = arguments.targets
    if len(words) != 2:
        raise UsageError(
            f"compare takes two builds, the earlier first, and got {len(words)}. See `ebwatch compare --help`"
        )
    if words == [STDIN, STDIN]:
        raise UsageError("only one of A and B can be `-`. Save the other log in a file")
    if "" in words:
        raise UsageError("A or B is empty. Give an eb-* directory, a log, test reports or saved evidence")
    a, b = (_load(word, config) for word in words)
    comparison = compare(*make_sides(a, b, load_rules(config.rules)))
    print_line(to_json(comparison, indent=2) if arguments.json else "\n".join(comparison_lines(comparison)))
    if comparison.newly_failing:
        return EXIT_FAILED
    return EXIT_OK if comparison.b.finished else _EXIT_UNFINISHED


def _load(word: str, config: Config) -> Target:
    path = path_of(word)
    found = Targets([path]).expand()
    look = argparse.Namespace(command="compare", targets=[path], pid=[], host=[], slurm=False, metrics_file=None)
    return target_of(word, found, take_snapshot(look, config))
