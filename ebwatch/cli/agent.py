"""`ebwatch agent`."""

from __future__ import annotations

import argparse

from ebwatch.cli.console import say
from ebwatch.config import Config
from ebwatch.errors import EXIT_OK
from ebwatch.remote.agent import Agent


def main(arguments: argparse.Namespace, config: Config) -> int:
    # Not sys.stdin, whose lock Python wants at exit, while a thread still waits for a line.
    Agent(open(0, "rb", closefd=False), say).run()  # noqa: SIM115
    return EXIT_OK
