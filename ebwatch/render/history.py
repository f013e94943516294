"""The table of past packages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Callable, Optional

from ebwatch.base.sanitize import printable, shorten
from ebwatch.base.units import duration, plural, size
from ebwatch.model import Package
from ebwatch.render.packages import names

_WIDEST = 60
Column = tuple[str, Callable[[Package], Optional[str]]]
_COLUMNS: tuple[Column, ...] = (
    ("STARTED", lambda package: package.started and package.started[:16].replace("T", " ")),
    ("STATE", lambda package: package.state),
    ("PACKAGE", lambda package: package.name),
    ("TIME", lambda package: None if package.seconds is None else duration(package.seconds)),
    ("MEMORY", lambda package: None if package.peak_memory is None else size(package.peak_memory)),
    ("JOB", lambda package: package.job),
)
_DETAILS: tuple[Column, ...] = (
    ("CPU", lambda package: None if package.cpu_seconds is None else duration(package.cpu_seconds)),
    ("CORES", lambda package: None if package.cores is None else str(package.cores)),
    ("DISK", lambda package: None if package.disk is None else size(package.disk)),
    ("HOST", lambda package: package.host),
)


def history_lines(packages: Sequence[Package], with_details: bool) -> Iterator[str]:
    """A column without any value is left out."""
    columns = []
    for title, cell in (*_COLUMNS, *_DETAILS) if with_details else _COLUMNS:
        values = [cell(package) for package in packages]
        if any(values):
            texts = [title, *(printable(value or "-") for value in values)]
            width = min(_WIDEST, max(map(len, texts)))
            columns.append([text.ljust(width) for text in texts])
    heading, *rows = ("  ".join(cells).rstrip() for cells in zip(*columns))
    yield heading
    for package, row in zip(packages, rows):
        yield row
        yield from (f"    {printable(line)}" for line in _explanation(package))


def _explanation(package: Package) -> Iterator[str]:
    if package.held_up_by:
        yield f"It needs {package.held_up_by}, which failed."
    elif package.state != "succeeded":
        if reason := ": ".join(filter(None, (package.step and f"{package.step} step", package.error))):
            yield reason
        if package.log:
            yield f"Log: {package.log}"


def recent_failures_note(failures: Sequence[Package]) -> str:
    latest = failures[0]
    text = f"{plural(len(failures), 'package')} failed lately: {names(failures)}."
    if len(failures) == 1 and latest.error:
        text = f"{latest.name} failed lately: {shorten(latest.error, 200).rstrip('.')}."
    return printable(f"{text} See `ebwatch history`.")
