"""Shortcuts for tests that read files through a Follower."""

from ebwatch.follow.follower import Follower
from ebwatch.follow.place import Place
from ebwatch.parsers.rules import load_rules


def follower_of(path, **options):
    return Follower(Place(str(path), None, str(path), **options), load_rules(), read_memory=False)


def settle(follower, alive=False):
    for _ in range(1000):
        reading = follower.poll(alive)
        if reading.loading is None:
            return reading
    raise AssertionError("it never finished loading")


def read(path, **options):
    return settle(follower_of(path, **options))
