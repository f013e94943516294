"""`ebwatch doctor`."""

from __future__ import annotations

import argparse

from ebwatch.cli.console import say
from ebwatch.codec import to_json
from ebwatch.config import Config
from ebwatch.errors import EXIT_OK
from ebwatch.model import SCHEMA
from ebwatch.system.abilities import abilities


def main(arguments: argparse.Namespace, config: Config) -> int:
    sources = tuple(abilities(config.read_memory))
    if arguments.json:
        say(to_json({"schema": SCHEMA, "sources": sources}, indent=2))
        return EXIT_OK
    for source in sources:
        say(f"{source.name:<13}{'available' if source.available else 'NOT AVAILABLE':<15}{source.detail}")
        if source.remedy:
            say(f"{'':<28}{source.remedy}")
    return EXIT_OK
