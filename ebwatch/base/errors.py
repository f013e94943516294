"""Errors that are the user's to fix, and the exit statuses."""

EXIT_OK = 0
EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_STALLED = 3


class UsageError(Exception):
    """Wrong use or unreadable input. The message is one line that names the cause and the remedy."""
