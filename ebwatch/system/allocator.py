"""Keep ebwatch's own memory flat, and cheap to use again."""

import contextlib

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_allocator() -> None:
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import ctypes

        mallopt = ctypes.CDLL(None).mallopt
        # glibc gives each thread an arena, which keeps the most it ever held. Under Python's lock that gains nothing.
        mallopt(_M_ARENA_MAX, 1)
        # Or it returns the space of each piece of a large log to the kernel, and asks for it again at once.
        mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        mallopt(_M_TRIM_THRESHOLD, 4 << 20)
