"""What a build's logs and output say at one moment."""

from __future__ import annotations

from dataclasses import dataclass, field

from ebwatch.base import acting_user
from ebwatch.model import Current, Ending
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.session import Command, Session

OUTPUT_LINES = 100


@dataclass(frozen=True)
class Output:
    """The last lines of some output."""

    lines: tuple[str, ...] = ()
    unfinished: bool = False  # the last line has no newline
    recovered_lines: int = 0
    is_earlier: bool = False  # the running command has shown nothing yet


@dataclass(frozen=True)
class LogText:
    """Something for the log view: a file from `start` on, and then the last `withheld` bytes of `pieces`."""

    name: str
    path: str | None = None
    start: int = 0
    in_file: int | None = None  # how much of the file; None for all that it has when it is read
    pieces: tuple[bytes, ...] = ()
    withheld: int = 0
    is_recovered: bool = True
    remark: str | None = None
    owner: acting_user.User | None = field(default_factory=acting_user.current)  # as whom the file was followed


@dataclass(frozen=True)
class ParallelTask:
    """One of several suites or commands that run at once. Each has its own stall clock."""

    key: str
    progress_count: int
    size: int
    output: Output
    suite: str | None = None
    file: str | None = None  # that a suite's processes write to
    modified: float | None = None
    thread: int | None = None  # of eb, that reads a command's output
    text_is_live: bool = True
    weak_progress_count: int = 0
    extension: str | None = None  # or else its command


@dataclass(frozen=True)
class LogState:
    """Plain data that shares nothing with the parsers, so it can be kept, saved and replayed."""

    session: Session = field(default_factory=Session)
    findings: Findings = field(default_factory=Findings)
    commands: tuple[Command, ...] = ()
    current: tuple[Current, ...] = ()
    output: Output = field(default_factory=Output)
    parts: tuple[ParallelTask, ...] = ()
    progress_count: int = 0  # changes with progress
    weak_progress_count: int = 0  # changes with output that may be progress, such as dots
    size: int = 0  # of the output that was read from files that the build writes itself
    output_bytes: int = 0  # of all that was read, from memory too
    logs: tuple[LogText, ...] = ()  # the one that matters most first
    text_is_live: bool = False  # no output is withheld
    used: frozenset[str] = frozenset()  # names of the sources
    files: tuple[str, ...] = ()  # to watch for changes
    modified: float | None = None  # the newest of all its files
    log_modified: float | None = None
    loading: float | None = None
    missing: bool = False  # the log was there, and is gone
    is_installed_log: bool = False  # and the log that eb installed is read in its place
    is_static: bool = False
    path: str | None = None  # of the log that is being read
    start_directory: str | None = None  # in which eb was started
    easystack_entries: tuple[str, ...] = ()
    verdict: Ending | None = None  # how it ended, if nothing more comes
    notes: tuple[str, ...] = ()
