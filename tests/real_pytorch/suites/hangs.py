"""Lets a test of ebwatch know that a suite has reached its hang."""

import os


def note_hang():
    with open(os.environ["HANGS_FILE"], "a") as file:
        print(os.getpid(), file=file)
