"""Keep ebwatch's own memory flat."""

import contextlib

_M_ARENA_MAX = -8


def use_one_arena() -> None:
    """glibc gives each thread an arena, which keeps the most it ever held. Under Python's lock that gains nothing."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import ctypes

        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
