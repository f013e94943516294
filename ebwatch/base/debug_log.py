"""The file of `--debug-log`: what was read and why each verdict was given."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import hide_urls, safe

if TYPE_CHECKING:
    import logging

_logger: logging.Logger | None = None


def start(path: str) -> None:
    global _logger
    import logging  # only now, since it would slow the start of every command

    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)
    except OSError as error:
        raise UsageError(f"cannot write the debug log {path}: {error.strerror}. Choose another path") from error
    handler = logging.StreamHandler(open(descriptor, "w", encoding="utf-8"))  # noqa: SIM115
    handler.setFormatter(logging.Formatter("%(asctime)s [%(threadName)s] %(message)s"))
    logging.raiseExceptions = False  # a full disk must not print a traceback for each line
    _logger = logging.getLogger("ebwatch")
    _logger.addHandler(handler)
    _logger.setLevel(logging.DEBUG)
    _logger.propagate = False


def is_on() -> bool:
    return _logger is not None


def write(message: str) -> None:
    """Secrets and all URLs are masked."""
    if _logger is not None:
        _logger.debug(hide_urls(safe(message, 2000)))


def write_error(message: str, error: Exception) -> None:
    """With the places that it passed through, but no values."""
    if _logger is not None:
        import traceback

        places = (f"{os.path.basename(one.filename)}:{one.lineno}" for one in traceback.extract_tb(error.__traceback__))
        write(f"{message}: {type(error).__name__} at {' > '.join(places)}")
