"""Host names as people give them, with Slurm's ranges."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator

from ebwatch.base.errors import UsageError
from ebwatch.base.regex import lazy_regex

MAX_HOSTS = 1000
_NAME = lazy_regex(r"(?:\w[\w.-]{0,100}@)?[\w:][\w.:%-]{0,252}", re.ASCII)
_RANGE = lazy_regex(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


def expand_hosts(words: Iterable[str]) -> list[str]:
    hosts = (host for word in words for pattern in _split(word) for host in _expand(pattern))
    found = list(itertools.islice(hosts, MAX_HOSTS + 1))
    if len(found) > MAX_HOSTS:
        raise UsageError(f"--host names more than {MAX_HOSTS} nodes. Narrow the range, or use --slurm")
    return list(dict.fromkeys(found))


def node_of_job(batch_host: str | None, nodes: str) -> str | None:
    """For a job of salloc or srun, Slurm gives the submit host as the batch host. Its first node is then right."""
    hosts: list[str] = []
    with contextlib.suppress(UsageError):
        hosts += itertools.islice((host for pattern in _split(nodes) for host in _expand(pattern)), MAX_HOSTS)
    return hosts[0] if hosts and batch_host not in hosts else batch_host


def _split(word: str) -> Iterator[str]:
    """At the commas outside brackets."""
    start, in_brackets = 0, False
    for at, character in enumerate(word):
        in_brackets = character == "[" or (in_brackets and character != "]")
        if character == "," and not in_brackets:
            yield word[start:at].strip()
            start = at + 1
    yield word[start:].strip()


def _expand(pattern: str) -> Iterator[str]:
    parts = re.split(r"\[([^\[\]]*)\]", pattern)
    choices = [_numbers(part, pattern) if number % 2 else [part] for number, part in enumerate(parts)]
    for name in map("".join, itertools.product(*choices)):
        if not _NAME.fullmatch(name):
            raise UsageError(f"--host {pattern!r} is not a host name. Write it like node01, me@node01 or node[01-16]")
        yield name


def _numbers(ranges: str, pattern: str) -> list[str]:
    numbers: list[str] = []
    for found in map(_RANGE.fullmatch, ranges.split(",")):
        if found is None or int(found[2] or found[1]) < int(found[1]):
            raise UsageError(f"--host {pattern!r} has a wrong range. Write it like node[01-16,20]")
        span = range(int(found[1]), int(found[2] or found[1]) + 1)[: MAX_HOSTS + 1 - len(numbers)]
        numbers += [str(number).zfill(len(found[1])) for number in span]
    return numbers
