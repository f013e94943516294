"""What an eb that has gone left outside its log: the end of its console, and its lock. Any call here may block."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass, field

from ebwatch.base.acting_user import acting_as, tasks_for
from ebwatch.base.background import Task
from ebwatch.follow.location import BuildLocation, ConsoleFile, is_eb, named_pids
from ebwatch.follow.log_state import LogState
from ebwatch.follow.owner import owner_of_path
from ebwatch.follow.tail import FileTail
from ebwatch.model import Job
from ebwatch.parsers.formats.slurm import JobEnd, last_job_end
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.session import ConsoleEnding, Session
from ebwatch.system import procfs, slurm_client

_END_LENGTH = 256 << 10
_CLOCK_SKEW = 1.0
_SLURM_SECONDS = 1.0


@dataclass(frozen=True)
class ExitTraces:
    """Evidence of how eb ended, beside what was read of its log."""

    console: ConsoleEnding = field(default_factory=ConsoleEnding)
    console_names_a_package: bool = False
    last_line: str | None = None  # of the console
    own_lock: str | None = None  # still there, and not taken since by another eb
    end_of_log: Session | None = None  # where the log was not read that far
    end_of_log_error: str | None = None
    ended_job: Job | None = None  # that Slurm has ended, with the reason


def read_exit_traces(location: BuildLocation, log_state: LogState) -> ExitTraces:
    console = _parse_console(location, location.console)
    end = None
    if location.log and log_state.loading is not None:
        end = _parse_end(location.host_path(location.log), 0)
    return ExitTraces(
        console=console.session.console,
        console_names_a_package=console.session.packages_begun > 0,
        last_line=next((line for line in reversed(console.tail(5)) if line.strip()), None),
        own_lock=_own_lock(location, log_state),
        end_of_log=end.session if end else None,
        end_of_log_error=end.findings().error if end else None,
        ended_job=None if console.session.console.cleaned_up else _ended_job(location, log_state, console),
    )


def _ended_job(location: BuildLocation, log_state: LogState, console: LogParser) -> Job | None:
    end = console.session.job_end or last_job_end("\n".join(console.tail(1000)))
    if end is not None and end.job and end.job_end_reason:
        return Job(end.job, end_reason=end.job_end_reason)
    job_id = slurm_client.job_of(os.environ)
    if job_id is None or location.root is None or log_state.verdict == "succeeded":
        return None
    with tasks_for(None):  # the job is ebwatch's own
        task = Task(lambda: _own_job_if_ended(job_id)).start("job-record")
    return task.result() if task.wait(_SLURM_SECONDS) else None


def _own_job_if_ended(job_id: str) -> Job | None:
    """While ebwatch runs in the job, Slurm only calls it completing. The reason is in the job's output file."""
    record = slurm_client.job_record(job_id, slurm_client.own_cluster(os.environ))
    if record is None or record.state == "RUNNING":
        return None
    if record.reason == "TimeLimit":
        return Job(job_id, end_reason="time-limit")
    end = _job_end_in(record.stderr, job_id) if record.stderr else None
    return Job(job_id, end_reason=end.job_end_reason) if end else None


def _job_end_in(path: str, job_id: str) -> JobEnd | None:
    with contextlib.suppress(OSError), acting_as(owner_of_path(path)):
        return last_job_end(_read_end(path, 0).decode("utf-8", "replace"), job_id)
    return None


def _read_end(path: str, earliest: int) -> bytes:
    return FileTail(path, max(earliest, os.stat(path).st_size - _END_LENGTH)).read(_END_LENGTH)


def _parse_console(location: BuildLocation, console: ConsoleFile | None) -> LogParser:
    with contextlib.suppress(OSError):
        if console is not None and os.stat(path := location.host_path(console.path)).st_ino == console.inode:
            return _parse_end(path, console.start)
    return LogParser()


def _parse_end(path: str, earliest: int) -> LogParser:
    parser = LogParser()
    with contextlib.suppress(OSError):
        parser.feed(_read_end(path, earliest))
    parser.finish()
    return parser


def _own_lock(location: BuildLocation, log_state: LogState) -> str | None:
    """Another try at the same package makes a lock of the same name, which is newer than this build's log.

    A dry run always leaves its lock, under a name that no real build uses.
    """
    lock = log_state.session.package.lock
    if not lock or log_state.session.is_dry_run:
        return None
    with contextlib.suppress(OSError):
        if os.stat(location.host_path(lock)).st_mtime <= (log_state.log_modified or 0) + _CLOCK_SKEW:
            return lock
    return None


def is_abandoned(location: BuildLocation, session: Session, host: str) -> bool:
    """Whether eb would be visible if it still ran: the directory is where it made it, on this node."""
    is_same_host = (session.host or "").partition(".")[0] == host.partition(".")[0]
    if not location.directory or not session.directory or not is_same_host:
        return False
    with contextlib.suppress(OSError):
        is_original = os.path.samefile(location.directory, session.directory)
        return is_original and not _may_have_an_eb(location.directory)
    return False


def _may_have_an_eb(directory: str) -> bool:
    """An eb's own files name its pid. Without them, any eb whose files cannot be listed may be this one."""
    pids = named_pids(directory)
    if any(map(procfs.exists_unseen, pids)):
        return True
    stats = filter(None, map(procfs.stat, pids or procfs.numbered_entries("/proc")))
    owner = os.stat(directory).st_uid
    ebs = (one for one in stats if one.alive and procfs.owner(one.pid) == owner and is_eb(one))
    return any(procfs.hides_its_files(eb.pid) for eb in ebs)
