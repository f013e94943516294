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
from ebwatch.interface import Action, LogPage, LogRequest
from ebwatch.model import Snapshot
from ebwatch.remote import transport
from ebwatch.remote.connection import AgentConnection
from ebwatch.remote.job import SlurmJob
from ebwatch.remote.messages import AgentOptions
from ebwatch.remote.node import Node
from ebwatch.remote.settings import encode_settings
from ebwatch.slurm import commands
from ebwatch.slurm.commands import ENDINGS, JobInfo

_LOGINS_PER_SECOND = 20  # a jump host's sshd drops logins that come all at once
_PAUSED_SECONDS = 5.0
_CLOSING_SECONDS = 1.5
_KEPT_JOBS = 200  # that have ended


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
        self._logins_left = float(_LOGINS_PER_SECOND // 2)
        self._polled_at = self._listed_at = time.monotonic()
        self._squeue_call: BackgroundCall[list[JobInfo]] | None = BackgroundCall("squeue") if slurm else None
        self._squeue_note: str | None = None
        self._closed = False
        with contextlib.suppress(ValueError, OSError):  # each node takes three descriptors
            most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        if slurm:
            self._take_listing(commands.list_jobs(), time.monotonic())

    @property
    def names_a_build(self) -> bool:
        return any(node.names_a_build for node in self._nodes())

    def poll(self, sample_now: bool = False, cannot_wait: bool = False) -> Snapshot:
        now = time.monotonic()
        elapsed, self._polled_at = now - self._polled_at, now
        self._logins_left = min(_LOGINS_PER_SECOND // 2, self._logins_left + elapsed * _LOGINS_PER_SECOND)
        self._list_jobs_if_due(now)
        for node in self._hosts:
            node.poll(now, paused=elapsed > _PAUSED_SECONDS)
        builds = []
        for job in list(self._jobs.values()):
            job.poll(now, paused=elapsed > _PAUSED_SECONDS)
            builds += job.builds(now)
        # A job's build is also seen by ssh to its node, but without what Slurm knows.
        in_jobs = {(build.host, build.pid) for build in builds if build.pid}
        builds += [one for node in self._hosts for one in node.builds(now) if (one.host, one.pid) not in in_jobs]
        answers = [node.answered for node in self._hosts] + [job.answered for job in self._jobs.values()]
        notes = [self._squeue_note, *(note for node in self._nodes() for note in node.notes)]
        return Snapshot(
            builds=tuple(sorted(builds, key=lambda build: build.urgency)),
            notes=tuple(filter(None, notes))[:20],
            awaited=answers.count(False),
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
        return LogPage(problem="There is no connection to its node.")

    def close(self) -> None:
        self._closed = True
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
        command = transport.by_srun(job.id, job.node, self.config)
        return self._connect(command, replace(self._options, job=job.id, linger=linger))

    def _connect(self, command: transport.AgentCommand, options: AgentOptions) -> AgentConnection | None:
        if self._logins_left < 1 or self._closed:
            return None
        self._logins_left -= 1
        options = replace(options, settings=encode_settings(self.config))
        return AgentConnection(command.argv, command.environment, options, lambda: self.wake())

    def _list_jobs_if_due(self, now: float) -> None:
        call = self._squeue_call
        if (
            call is None
            or self._options.once
            or not (call.pending or now - self._listed_at >= self.config.squeue_every)
        ):
            return
        if not call.pending:
            self._listed_at = now
        try:
            if (listing := call.run(commands.list_jobs, 0.5)) is not None:
                self._squeue_note = None
                self._take_listing(listing, now)
        except UsageError as error:
            self._squeue_note = f"The list of jobs is out of date: {error}."

    def _take_listing(self, listing: Sequence[JobInfo], now: float) -> None:
        by_id = {info.id: info for info in listing}
        for job_id, job in list(self._jobs.items()):
            info = by_id.get(job_id)
            is_requeued = job.is_over and info is not None and info.state in ("PENDING", "RUNNING")
            if is_requeued or (job.is_over and not job.builds(now)):
                del self._jobs[job_id]
            else:
                job.update(info, now)
        for job_id in [job_id for job_id, job in self._jobs.items() if job.is_over][:-_KEPT_JOBS]:
            del self._jobs[job_id]
        for info in listing:
            if info.id not in self._jobs and info.state not in (*ENDINGS, "COMPLETING"):
                self._jobs[info.id] = SlurmJob(info, now, self._connect_by_srun, self._options.once)


def remote_targets(words: Sequence[str]) -> tuple[str, ...]:
    """The agent starts in another directory."""
    if "-" in words:
        raise UsageError("`-` is this node's standard input. Leave out --host and --slurm, or name a file")
    return tuple(word if word.startswith("~") else os.path.abspath(word) for word in words)
