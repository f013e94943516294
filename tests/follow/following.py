"""Shortcuts for tests that read files through a Follower."""

from ebwatch.follow.follower import Follower
from ebwatch.follow.location import BuildLocation
from ebwatch.parsers.rules import load_rules


def follower_of(path, **options):
    return Follower(BuildLocation(str(path), None, str(path), **options), load_rules(), read_memory=False)


def settle(follower, alive=False):
    for _ in range(1000):
        log_state = follower.poll(alive)
        if log_state.loading is None:
            return log_state
    raise AssertionError("it never finished loading")


def read(path, **options):
    return settle(follower_of(path, **options))
