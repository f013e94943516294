"""What a job that has ended left behind: its script and its output file. They tell of a build that no agent saw."""

from __future__ import annotations

import contextlib
import functools
import os
import threading
import time
from collections import deque
from dataclasses import replace

from ebwatch.base.acting_user import User, acting_as
from ebwatch.base.background import Task
from ebwatch.base.clock import Clock
from ebwatch.base.sanitize import safe
from ebwatch.config.load import Config
from ebwatch.follow.follower import Follower
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.owner import NOBODY, owner_of_path
from ebwatch.follow.tail import FileTail
from ebwatch.model import Build
from ebwatch.monitor.collector import Collector, PollOptions
from ebwatch.monitor.judge import Judge
from ebwatch.monitor.log_reader import LogReader
from ebwatch.monitor.make_build import make_build
from ebwatch.monitor.observation import DetailRequest
from ebwatch.monitor.response import Response
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.rules import load_rules
from ebwatch.slurm import commands
from ebwatch.slurm.commands import JobInfo
from ebwatch.system.processes import ProcessTable
from ebwatch.system.slurm_client import job_record

_END_LENGTH = 64 << 10  # of each end of a file, in which to look for EasyBuild's lines
_READ_SECONDS = 20.0
_MOST_AT_ONCE = 4


class JobOutput:
    """Filled in by a thread, so that what it has found still counts if a later read never returns."""

    def __init__(self, job: JobInfo, has_run: bool, config: Config) -> None:
        self.runs_easybuild = False
        self.build: Build | None = None  # if EasyBuild wrote to the file
        self.last_line: str | None = None
        self.path: str | None = None
        self.problem: str | None = None
        self._job, self._has_run, self._config = job, has_run, config
        self._clock = Clock()
        self._deadline = float("inf")
        self._has_returned = False

    @property
    def is_done(self) -> bool:
        return self._has_returned or self._is_late()

    def read(self) -> None:
        self._deadline = self._clock.monotonic() + _READ_SECONDS
        try:
            self._read()
        finally:
            self._has_returned = True

    def _is_late(self) -> bool:
        return self._clock.monotonic() >= self._deadline

    def _read(self) -> None:
        self.runs_easybuild = commands.runs_easybuild(self._job)
        record = job_record(self._job.id, self._job.cluster) if self._has_run else None
        if record is None or record.stdout is None:
            return
        self.path = safe(record.stdout, 4096)
        self.problem = f"Its output file {self.path} could not be read in time."
        stdout, stderr = _FileEnds(record.stdout), _FileEnds(record.stderr or record.stdout)
        self.last_line = stderr.last_line or stdout.last_line
        if stdout.is_easybuilds or stderr.is_easybuilds:
            self.runs_easybuild = True
            build = self._read_build(record.stdout)
            if build is not None and not build.ended and record.stderr not in (None, record.stdout):
                build = _with_ending_of(self._read_build(record.stderr or ""), build)
            if build is None:
                return
            self.build = build  # in case the next read never returns
            self.build = self._with_error_from_log(build)
        self.problem = None if stdout.is_readable else f"Its output file {self.path} cannot be read from this node."

    def _with_error_from_log(self, build: Build) -> Build:
        """EasyBuild 5 keeps a command's output off its console, but names a log, which this node may see too."""
        failed = next((one for one in build.packages if one.state == "failed" and one.name == build.easyconfig), None)
        if failed is None or failed.log in (None, build.path) or not os.path.isfile(failed.log or ""):
            return build
        logged = self._read_build(failed.log or "")
        if logged is None or (logged.state, logged.easyconfig) != ("failed", failed.name) or not logged.error:
            return build
        return replace(
            logged,
            path=build.path,
            packages=tuple(replace(one, error=logged.error) if one is failed else one for one in build.packages),
            easyconfigs=build.easyconfigs,
            job=build.job,
        )

    def _read_build(self, path: str) -> Build | None:
        """As `ebwatch status FILE` would, but without looking for processes."""
        config, location, table = self._config, BuildLocation(path, log=path, owner=_owner(path)), ProcessTable()
        rules = load_rules(config.rules)
        collector = Collector(location, LogReader(Follower(location, rules, False)), config, self._clock)
        judge = Judge(rules)
        while not self._is_late():
            observation = collector.collect(PollOptions(config, table, samples_processes=False), None)
            if observation.log.loading is None:
                while isinstance(verdict := judge.judge(observation, config), DetailRequest):
                    observation = collector.add_details(observation, verdict, table)
                return make_build(observation, verdict, Response())
            if not collector.log_reader.has_more_to_read:
                time.sleep(0.1)
        return None


class OutputReaders:
    """Reads only a few at a time: hundreds of jobs can end between two listings."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._waiting: deque[JobOutput] = deque()
        self._busy: list[JobOutput] = []

    def add(self, job: JobInfo, has_run: bool) -> JobOutput:
        """Jobs that have run come first, since the others only follow from them."""
        output = JobOutput(job, has_run, self._config)
        with self._lock:
            if has_run:
                self._waiting.appendleft(output)
            else:
                self._waiting.append(output)
        self.start_next()
        return output

    def start_next(self) -> None:
        """A read that never returns loses its place once it is late."""
        with self._lock, contextlib.suppress(RuntimeError):  # no thread is to be had now
            self._busy = [one for one in self._busy if not one.is_done]
            while self._waiting and len(self._busy) < _MOST_AT_ONCE:
                Task(functools.partial(self._read, self._waiting[0])).start("job-output")
                self._busy.append(self._waiting.popleft())

    def close(self) -> None:
        with self._lock:
            self._waiting.clear()

    def _read(self, output: JobOutput) -> None:
        try:
            output.read()
        finally:
            self.start_next()


class _FileEnds:
    """The start and the end of a file, which may be the huge output of some other program."""

    def __init__(self, path: str) -> None:
        file = FileTail(path)
        with acting_as(_owner(path)):
            data = file.read(_END_LENGTH)
            if not file.at_end:
                data += FileTail(path, max(file.offset, file.size - _END_LENGTH)).read(_END_LENGTH)
        self.is_readable = not file.missing and file.problem is None
        last_line = data.rstrip().rpartition(b"\n")[2].decode("utf-8", "replace")
        self.last_line = safe(last_line, 300) or None
        self.is_easybuilds = False
        if b"== " in data:
            parser = LogParser()
            parser.feed(data)
            self.is_easybuilds = parser.session.seen


def _owner(path: str) -> User | None:
    """Root's job may write into a directory of another user."""
    try:
        return owner_of_path(path)
    except OSError:
        return NOBODY


def _with_ending_of(stderr: Build | None, stdout: Build) -> Build:
    if stderr is None or not stderr.ended:
        return stdout
    return replace(stdout, state=stderr.state, error=stderr.error, job=stderr.job)
