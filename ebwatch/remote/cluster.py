"""The builds of many nodes as one snapshot."""

from __future__ import annotations

import contextlib
import functools
import os
import resource
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Callable

from ebwatch.base.background import BackgroundCall
from ebwatch.base.clock import Clock
from ebwatch.base.errors import UsageError
from ebwatch.config.load import Config
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogText
from ebwatch.follow.package_log import read_package_page
from ebwatch.interface import Action, LogPage, LogRequest
from ebwatch.model import Build, Snapshot
from ebwatch.remote import transport
from ebwatch.remote.connection import AgentConnection
from ebwatch.remote.hosts import node_of_job
from ebwatch.remote.job import SlurmJob
from ebwatch.remote.job_output import OutputReaders
from ebwatch.remote.messages import AgentOptions
from ebwatch.remote.node import Node
from ebwatch.remote.settings import encode_settings
from ebwatch.remote.stack import JobStack, connected
from ebwatch.slurm import commands
from ebwatch.slurm.commands import ENDINGS, JobInfo

_LOGINS_PER_SECOND = 20  # a jump host's sshd drops logins that come all at once
_PAUSED_SECONDS = 5.0
_CLOSING_SECONDS = 1.5
_KEPT_JOBS = 200  # that have ended
_ENDINGS_PER_POLL = 50  # an alert channel has room for only so many events at once
_FOLLOW_UP_SECONDS = 10.0  # from the end of a job that others wait for to the next listing


class Cluster:
    """A `SnapshotSource` for hosts reached by ssh and for the user's Slurm jobs."""

    undecided = behind = has_unread_ending = False

    def __init__(self, hosts: Sequence[str], slurm: bool, options: AgentOptions, config: Config) -> None:
        """With `slurm`, raises UsageError if Slurm does not answer."""
        self.config, self.clock, self.interval = config, Clock(), 0.5
        self.wake: Callable[[], None] = lambda: None
        self.files: list[str] = []
        self._options = options
        self._hosts = [Node(host, host, functools.partial(self._connect_by_ssh, host)) for host in hosts]
        self._jobs: dict[str, SlurmJob] = {}
        self._stacks: list[list[str]] = []  # the keys of all jobs; one that stands alone is a stack of its own
        self._job_stacks: dict[str, JobStack] = {}  # by the first of those keys
        self._dropped: set[str] = set()  # jobs that are over, and that Slurm still lists
        self._stopped_jobs: set[str] = set()
        self._had_live_build = self._awaits_listing = False
        self._output_readers = OutputReaders(config)
        self._logins_left = float(_LOGINS_PER_SECOND // 2)
        self._polled_at = time.monotonic()
        self._list_at = self._polled_at + config.squeue_every
        self._squeue_call: BackgroundCall[list[JobInfo]] | None = BackgroundCall("squeue") if slurm else None
        self._squeue_note: str | None = None
        self._closed = False
        self._last_builds: list[Build] = []
        with contextlib.suppress(ValueError, OSError):  # each node takes three descriptors
            most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        if slurm:
            self._take_first_listing(_list_jobs(), time.monotonic())

    @property
    def names_a_build(self) -> bool:
        return any(node.names_a_build for node in self._nodes())

    def poll(self, sample_now: bool = False, cannot_wait: bool = False) -> Snapshot:
        now = time.monotonic()
        elapsed, self._polled_at = now - self._polled_at, now
        self._logins_left = min(_LOGINS_PER_SECOND // 2, self._logins_left + elapsed * _LOGINS_PER_SECOND)
        self._list_jobs_if_due(now)
        self._output_readers.start_next()
        for node in self._hosts:
            node.poll(now, paused=elapsed > _PAUSED_SECONDS)
        for job in list(self._jobs.values()):
            job.poll(now, paused=elapsed > _PAUSED_SECONDS)
        self._publish_endings()
        builds = [build for stack in self._stacks for build in self._builds_of(stack, now)]
        # A job's build is also seen by ssh to its node, but without what Slurm knows.
        in_jobs = {(build.host, build.pid) for build in builds if build.pid}
        builds += [one for node in self._hosts for one in node.builds(now) if (one.host, one.pid) not in in_jobs]
        self._last_builds = builds
        self._list_before_the_end(builds, now)
        answers = [node.answered for node in self._hosts] + [job.answered for job in self._jobs.values()]
        notes = [self._squeue_note, *(note for node in self._nodes() for note in node.notes)]
        return Snapshot(
            builds=tuple(sorted(builds, key=lambda build: build.urgency)),
            notes=tuple(filter(None, notes))[:20],
            awaited=answers.count(False) + int(self._awaits_listing),
        )

    def act(self, action: Action) -> None:
        if action.kind == "threshold":
            self.config = self.config.with_stall_after(action.seconds)
        for node in self._nodes():
            if node.connection is not None and (action.kind == "threshold" or action.build.startswith(f"{node.name}:")):
                node.connection.act(replace(action, build=action.build.removeprefix(f"{node.name}:")))

    def read_log(self, request: LogRequest) -> LogPage:
        for node in self._nodes():
            if (connection := node.connection) is not None and request.build.startswith(f"{node.name}:"):
                page = connection.read_log(replace(request, build=request.build.removeprefix(f"{node.name}:")))
                return page or LogPage(problem=f"{node.host} does not answer.")
        build = next((one for one in self._last_builds if one.id == request.build), None)
        if build is None or build.job is None or request.package is None:
            return LogPage(problem="There is no connection to its node.")
        # The job has ended, but an installed log and the job's output are on a shared file system.
        output = [LogText(os.path.basename(build.path), build.path)] if build.path and build.log_only else []
        return read_package_page(build, BuildLocation(build.id, log=build.path), output, request)

    def close(self) -> None:
        self._closed = True
        self._output_readers.close()
        connections = [node.connection for node in self._nodes() if node.connection is not None]
        for connection in connections:
            connection.close_input()
        deadline = time.monotonic() + _CLOSING_SECONDS
        while time.monotonic() < deadline and not all(connection.is_closed for connection in connections):
            time.sleep(0.02)
        for connection in connections:
            connection.terminate()

    def _nodes(self) -> list[Node]:
        return [*self._hosts, *(job.node for job in list(self._jobs.values()))]

    def _connect_by_ssh(self, host: str) -> AgentConnection | None:
        return self._connect(transport.by_ssh(host, self.config), self._options)

    def _connect_by_srun(self, job: JobInfo, linger: float) -> AgentConnection | None:
        command = transport.by_srun(job.id, job.node, self.config, job.cluster)
        return self._connect(command, replace(self._options, job=job.id, linger=linger))

    def _connect(self, command: transport.AgentCommand, options: AgentOptions) -> AgentConnection | None:
        if self._logins_left < 1 or self._closed:
            return None
        self._logins_left -= 1
        options = replace(options, settings=encode_settings(self.config))
        return AgentConnection(command.argv, command.environment, options, lambda: self.wake())

    def _publish_endings(self) -> None:
        """The ending of a job that never started must be able to say what became of the one that it needed."""
        ready: list[SlurmJob] = []
        for stack in self._stacks:
            jobs = [self._jobs[key] for key in stack]
            is_closing = any(job.is_closing for job in jobs)
            ended = (job for job in jobs if job.state == "ended" and not job.is_over)
            ready += [job for job in ended if not (is_closing and job.is_blocked)]
        for job in sorted(ready, key=lambda job: job.is_blocked)[:_ENDINGS_PER_POLL]:
            job.publish_ending()

    def _builds_of(self, stack: Sequence[str], now: float) -> list[Build]:
        jobs = [self._jobs[key] for key in stack]
        members = [job.member(now) for job in jobs]
        stopped = {one.info.key for one in members if one.builds and all(build.ended for build in one.builds)}
        if stopped - self._stopped_jobs and any(job.state == "queued" for job in jobs):
            self._list_at = min(self._list_at, now + _FOLLOW_UP_SECONDS)
        self._stopped_jobs |= stopped
        return self._job_stacks[stack[0]].builds(members, now)

    def _list_before_the_end(self, builds: Sequence[Build], now: float) -> None:
        """A watcher exits when no build is left, and a job may have come and gone since the last listing."""
        has_live_build = any(not build.ended and not build.leftover for build in builds)
        if self._had_live_build and not has_live_build and self._squeue_call is not None and not self._options.once:
            self._list_at, self._awaits_listing = now, True
        self._had_live_build = has_live_build

    def _list_jobs_if_due(self, now: float) -> None:
        call = self._squeue_call
        if call is None or self._options.once or not (call.pending or now >= self._list_at):
            return
        if not call.pending:
            self._list_at = now + self.config.squeue_every
        try:
            if (listing := call.run(_list_jobs, 0.5)) is not None:
                self._squeue_note = None
                self._take_listing(listing, now)
        except UsageError as error:
            self._squeue_note = f"The list of jobs is out of date: {error}."
        if not call.pending and now < self._list_at:
            self._awaits_listing = False

    def _take_first_listing(self, listing: Sequence[JobInfo], now: float) -> None:
        """A job that has ended counts as watched if its stack goes on."""
        self._take_listing(listing, now)
        ended = {info.key: info.ended or 0 for info in listing if info.state in ENDINGS}
        old_stacks = [stack for stack in self._stacks if all(key in ended for key in stack)]
        old_stacks.sort(key=lambda stack: max(ended[key] for key in stack))
        for key in (key for stack in old_stacks for key in stack):
            self._jobs[key].is_leftover = True
        self._drop([key for stack in old_stacks[:-_KEPT_JOBS] for key in stack])
        self._find_stacks()

    def _take_listing(self, listing: Sequence[JobInfo], now: float) -> None:
        by_key = {info.key: info for info in listing}
        self._drop_old_stacks(now)
        for key, job in list(self._jobs.items()):
            info = by_key.get(key)
            if not job.is_over:
                job.update(info, now)
            elif info is not None and info.state in ("PENDING", "RUNNING"):  # it was requeued
                del self._jobs[key]
        self._dropped &= {info.key for info in listing if info.state in (*ENDINGS, "COMPLETING")}
        for key, info in by_key.items():
            if key not in self._jobs and key not in self._dropped:
                read_output = self._output_readers.add
                self._jobs[key] = SlurmJob(info, now, self._connect_by_srun, read_output, self._options.once)
        self._stopped_jobs.intersection_update(self._jobs)
        self._find_stacks()

    def _find_stacks(self) -> None:
        self._stacks = connected({key: job.needed_keys for key, job in self._jobs.items()})
        self._job_stacks = {stack[0]: JobStack() for stack in self._stacks}

    def _drop_old_stacks(self, now: float) -> None:
        """Stacks are dropped whole. Those with a failure are kept longest, because the exit status depends on them."""
        over = [stack for stack in self._stacks if all(self._jobs[key].is_over for key in stack)]

        def states(stack: Sequence[str]) -> set[str]:
            return {build.state for key in stack for build in self._jobs[key].builds(now)}

        over.reverse()  # the newest first
        kept = 0
        for stack in sorted(over, key=lambda stack: states(stack) <= {"succeeded"}):
            if kept < _KEPT_JOBS and states(stack):
                kept += len(stack)
            else:
                self._drop(stack)

    def _drop(self, keys: Sequence[str]) -> None:
        self._dropped.update(keys)
        for key in keys:
            del self._jobs[key]


def _list_jobs() -> list[JobInfo]:
    return [info._replace(node=node_of_job(info.node, info.nodes)) for info in commands.list_jobs()]


def remote_targets(words: Sequence[str]) -> tuple[str, ...]:
    """The agent starts in another directory."""
    if "-" in words:
        raise UsageError("`-` is this node's standard input. Leave out --host and --slurm, or name a file")
    return tuple(word if word.startswith("~") else os.path.abspath(word) for word in words)
