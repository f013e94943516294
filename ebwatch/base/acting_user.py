"""The user on whose behalf files are read."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def acting() -> Iterator[None]:
    """Every background task runs inside this, in a copy of its submitter's context."""
    yield
