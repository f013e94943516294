"""Recovers the output that eb has read from a command and not yet written to any file."""
