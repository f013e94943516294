"""Finds builds and follows their output, in files and in eb's memory."""
