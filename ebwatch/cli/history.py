"""`ebwatch history`."""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Iterator, Sequence

from ebwatch.base.errors import EXIT_OK, UsageError
from ebwatch.base.sanitize import printable, register_environment
from ebwatch.base.units import parse_duration
from ebwatch.cli.console import print_error, print_line
from ebwatch.codec import to_json
from ebwatch.config.load import Config
from ebwatch.model import SCHEMA
from ebwatch.outlook.estimate import Record
from ebwatch.outlook.job_size import Suggestion, suggest
from ebwatch.past.entries import Entry, matches
from ebwatch.past.search import find_past
from ebwatch.render.history import history_lines

_MOST_SUGGESTIONS = 5  # as text


def main(arguments: argparse.Namespace, config: Config) -> int:
    register_environment(os.environ)
    past = find_past(arguments.targets, _earliest_time(arguments.since), config)
    pattern = arguments.package
    entries = [one for one in past.entries if pattern is None or matches(one.package.name, pattern)]
    packages = tuple(entry.package for entry in entries)
    suggestions = () if pattern is None else _suggestions(entries)
    if arguments.json:
        document = {"schema": SCHEMA, "packages": packages}
        print_line(to_json(document if pattern is None else {**document, "suggestions": suggestions}, indent=2))
    elif packages:
        lines = list(history_lines(packages, with_details=pattern is not None))
        print_line("\n".join(lines if pattern is None else [*lines, *_suggestion_lines(suggestions)]))
    else:
        which = "No past build" if pattern is None and arguments.since is None else "No such build"
        places = " or ".join(past.places)
        print_line(printable(f"{which} was found in {places}. To look elsewhere, name an install prefix or a log."))
    for note in past.notes:
        print_error(note)
    return EXIT_OK


def _earliest_time(since: str | None) -> float | None:
    try:
        return None if since is None else time.time() - parse_duration(since)
    except ValueError as error:
        raise UsageError(f"--since: {error}") from error


def _suggestions(entries: Sequence[Entry]) -> tuple[Suggestion, ...]:
    by_name: dict[str, list[Record]] = {}
    for entry in entries:
        by_name.setdefault(entry.package.name, []).append(entry.as_record())
    return tuple(filter(None, map(suggest, by_name.values())))


def _suggestion_lines(suggestions: Sequence[Suggestion]) -> Iterator[str]:
    if not suggestions:
        yield "\nThere is no suggestion for Slurm, because no successful build with a known time was found."
    for suggestion in suggestions[:_MOST_SUGGESTIONS]:
        yield f"\nFor {printable(suggestion.name)}, ask Slurm for: {suggestion.options}"
        yield from (f"  {reason}" for reason in suggestion.reasons)
    if len(suggestions) > _MOST_SUGGESTIONS:
        yield f"\n--json has the suggestions for all {len(suggestions):,} packages."
