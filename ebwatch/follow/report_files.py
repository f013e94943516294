"""Find JUnit reports and read them, in steps that are short enough to leave time for other work."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Callable

from ebwatch.base.regex import lazy_regex
from ebwatch.follow.compressed import open_log
from ebwatch.follow.tail import FileTail
from ebwatch.parsers.junit import CUT_SHORT, Case, ReportParser

REPORT_NAME = lazy_regex(r"\.xml(?:\.(?:gz|bz2|xz))?$", re.IGNORECASE)
_CHUNK = 1 << 18
_HEAD = 1 << 16
_ENTRIES_SEARCHED = 5000
_FILES_TRIED = 20
_LOSSES_NAMED = 3


def entries(directory: str) -> list[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(directory) as found:
        return sorted(found, key=lambda entry: entry.name)
    return []


def walk(directory: str) -> Iterator[str]:
    """All paths below it, the shallow ones first, without hidden ones and without following links."""
    queue = deque([directory])
    while queue:
        for entry in entries(queue.popleft()):
            if not entry.name.startswith("."):
                with contextlib.suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        queue.append(entry.path)
                yield entry.path


def is_report_file(path: str) -> bool:
    return REPORT_NAME.search(path) is not None and os.path.isfile(path)


def holds_reports(directory: str) -> bool:
    """The search is bounded, since the directory may be any at all."""
    paths = filter(is_report_file, itertools.islice(walk(directory), _ENTRIES_SEARCHED))
    return any(_read_head(path).has_root for path in itertools.islice(paths, _FILES_TRIED))


def why_no_report(path: str) -> str | None:
    parser = _read_head(path)
    return None if parser.has_root else parser.problem


def read_report(path: str, parser: ReportParser, take: Callable[[list[Case]], None]) -> Iterator[None]:
    """`take` gets the cases of an ordinary report all at once, and those of a huge one in batches."""
    tail = _open(path)
    while parser.problem is None and (data := tail.read(_CHUNK)):
        parser.feed(data)
        if batch := parser.take_batch():
            take(batch)
        yield
        if tail.at_end:
            break
    if tail.restarts:
        parser.problem = CUT_SHORT
    elif tail.missing or (tail.problem and not tail.offset):
        parser.problem = "cannot be read"
    parser.finish()
    take(parser.cases)
    yield


def run_until(steps: Iterator[None], deadline: float) -> bool:
    """Take at least one step. True once none is left."""
    return all(time.monotonic() < deadline for _ in steps)


def describe_losses(losses: Sequence[str]) -> tuple[str, ...]:
    """Each loss is a path and its problem."""
    named, others = losses[:_LOSSES_NAMED], losses[_LOSSES_NAMED:]
    notes = [f"{loss}, so some results are missing. Copy it again, or rerun its tests." for loss in named]
    if others:
        notes.append(f"The same goes for {len(others):,} more.")
    return tuple(notes)


def _open(path: str) -> FileTail:
    return FileTail(path) if path.endswith(".xml") else open_log(path)


def _read_head(path: str) -> ReportParser:
    parser = ReportParser()
    parser.feed(_open(path).read(_HEAD))
    return parser
