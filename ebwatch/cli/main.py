"""Run the command that the arguments name."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from ebwatch import __version__
from ebwatch.base import debug_log
from ebwatch.base.errors import EXIT_USAGE, UsageError
from ebwatch.cli.arguments import parse_arguments
from ebwatch.cli.console import print_error
from ebwatch.config.load import Config, load_config
from ebwatch.system.allocator import tune_allocator

# An agent gets its settings from the end that started it. A bad setting must not spoil the start of every shell.
_COMMANDS_WITHOUT_CONFIG = ("agent", "completion")
# URLs and command lines can hold a secret of any shape.
_SECRET_OPTIONS = ("webhook", "heartbeat", "on_event", "remote_command", "build_command")


def main(argv: Sequence[str]) -> int:
    tune_allocator()
    try:
        arguments = parse_arguments(argv)
        if getattr(arguments, "debug_log", None) is not None:
            _start_debug_log(arguments)
        config = Config() if arguments.command in _COMMANDS_WITHOUT_CONFIG else load_config(vars(arguments), os.environ)
        # Only the chosen command is imported: `status` must not pay for Textual.
        command = importlib.import_module(f"ebwatch.cli.{arguments.command}")
        if not gc.isenabled():  # the launcher has switched it off for the imports
            gc.freeze()
            gc.enable()
        status: int = command.main(arguments, config)
    except UsageError as error:
        print_error(str(error))
        return EXIT_USAGE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


def _start_debug_log(arguments: argparse.Namespace) -> None:
    debug_log.start(arguments.debug_log)
    debug_log.write(f"ebwatch {__version__}, Python {sys.version.split()[0]}, Linux {os.uname().release}")
    for name, value in vars(arguments).items():
        if name in _SECRET_OPTIONS and value:
            debug_log.write(f"option {name} is given")
        elif value or (name == "read_memory" and value is False):
            debug_log.write(f"option {name}: {value}")
