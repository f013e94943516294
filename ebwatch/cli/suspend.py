"""Refuse Ctrl-Z. A suspended build runs into its tests' timeouts, and stays suspended if ebwatch is killed."""

from __future__ import annotations

import os
import signal
from typing import Callable

_REFUSAL = "Ctrl-Z does not suspend a build, so it goes on. Ctrl-C cancels it."


def refuse_to_suspend(print_error: Callable[[str], None]) -> None:
    def refuse(number: int, frame: object) -> None:
        # The terminal has stopped the rest of the pipeline, such as `tee`, and the shell will not notice.
        os.killpg(os.getpgrp(), signal.SIGCONT)
        print_error(_REFUSAL)

    if any(map(os.isatty, (0, 1, 2))):  # without a terminal the signal is a scheduler's, as from `scontrol suspend`
        signal.signal(signal.SIGTSTP, refuse)
