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
from ebwatch.remote.job_list import JobList
from ebwatch.remote.messages import AgentOptions
from ebwatch.remote.node import Node
from ebwatch.remote.settings import encode_settings
from ebwatch.slurm.commands import JobInfo

_LOGINS_PER_SECOND = 20  # a jump host's sshd drops logins that come all at once
_PAUSED_SECONDS = 5.0
_CLOSING_SECONDS = 1.5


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
        self._logins_left = float(_LOGINS_PER_SECOND // 2)
        self._polled_at = time.monotonic()
        self._closed = False
        self._last_builds: list[Build] = []
        with contextlib.suppress(ValueError, OSError):  # each node takes three descriptors
            most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self._job_list = JobList(config, self._connect_by_srun, options.once) if slurm else None

    @property
    def names_a_build(self) -> bool:
        return any(node.names_a_build for node in self._nodes())

    def poll(self, sample_now: bool = False, cannot_wait: bool = False) -> Snapshot:
        now = time.monotonic()
        elapsed, self._polled_at = now - self._polled_at, now
        self._logins_left = min(_LOGINS_PER_SECOND // 2, self._logins_left + elapsed * _LOGINS_PER_SECOND)
        paused = elapsed > _PAUSED_SECONDS
        for node in self._hosts:
            node.poll(now, paused=paused)
        builds = self._job_list.poll(now, paused) if self._job_list else []
        # A job's build is also seen by ssh to its node, but without what Slurm knows.
        in_jobs = {(build.host, build.pid) for build in builds if build.pid}
        builds += [one for node in self._hosts for one in node.builds(now) if (one.host, one.pid) not in in_jobs]
        self._last_builds = builds
        awaited = sum(not node.answered for node in self._hosts)
        notes = [note for node in self._nodes() for note in node.notes]
        if self._job_list:
            self._job_list.list_before_the_end(builds, now)
            awaited += self._job_list.awaited
            if self._job_list.note:
                notes.insert(0, self._job_list.note)
        return Snapshot(
            builds=tuple(sorted(builds, key=lambda build: build.urgency)),
            notes=tuple(notes[:20]),
            awaited=awaited,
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
        if self._job_list:
            self._job_list.close()
        connections = [node.connection for node in self._nodes() if node.connection is not None]
        for connection in connections:
            connection.close_input()
        deadline = time.monotonic() + _CLOSING_SECONDS
        while time.monotonic() < deadline and not all(connection.is_closed for connection in connections):
            time.sleep(0.02)
        for connection in connections:
            connection.terminate()

    def _nodes(self) -> list[Node]:
        return [*self._hosts, *self._job_list.nodes] if self._job_list else self._hosts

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


def remote_targets(words: Sequence[str]) -> tuple[str, ...]:
    """The agent starts in another directory."""
    if "-" in words:
        raise UsageError("`-` is this node's standard input. Leave out --host and --slurm, or name a file")
    return tuple(word if word.startswith("~") else os.path.abspath(word) for word in words)
