"""Run the command that the arguments name."""

from __future__ import annotations

import importlib
import os
import signal
from collections.abc import Sequence

from ebwatch.base.errors import EXIT_USAGE, UsageError
from ebwatch.cli.arguments import parse_arguments
from ebwatch.cli.console import complain
from ebwatch.config.load import Config, load_config
from ebwatch.system.allocator import use_one_arena


def main(argv: Sequence[str]) -> int:
    use_one_arena()
    try:
        arguments = parse_arguments(argv)
        # An agent gets its settings from the end that started it.
        config = Config() if arguments.command == "agent" else load_config(vars(arguments), os.environ)
        # Only the chosen command is imported: `status` must not pay for Textual.
        status: int = importlib.import_module(f"ebwatch.cli.{arguments.command}").main(arguments, config)
    except UsageError as error:
        complain(str(error))
        return EXIT_USAGE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status
