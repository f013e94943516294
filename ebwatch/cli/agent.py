"""`ebwatch agent`."""

from __future__ import annotations

import argparse

from ebwatch.base.errors import EXIT_OK
from ebwatch.cli.console import print_line
from ebwatch.config.load import Config
from ebwatch.remote.agent import Agent


def main(arguments: argparse.Namespace, config: Config) -> int:
    # Not sys.stdin, whose lock Python wants at exit, while a thread still waits for a line.
    Agent(open(0, "rb", closefd=False), print_line).run()  # noqa: SIM115
    return EXIT_OK
