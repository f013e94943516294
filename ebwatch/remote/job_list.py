"""The user's Slurm jobs: list them from time to time, group them into stacks, and forget the old ones."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Callable

from ebwatch.base.background import BackgroundCall
from ebwatch.base.errors import UsageError
from ebwatch.config.load import Config
from ebwatch.model import Build
from ebwatch.remote.connection import AgentConnection
from ebwatch.remote.hosts import node_of_job
from ebwatch.remote.job import SlurmJob
from ebwatch.remote.job_output import OutputReaders
from ebwatch.remote.node import Node
from ebwatch.remote.stack import JobStack, connected
from ebwatch.slurm import commands
from ebwatch.slurm.commands import ENDINGS, JobInfo

_KEPT_JOBS = 200  # that have ended
_ENDINGS_PER_POLL = 50  # an alert channel has room for only so many events at once
_FOLLOW_UP_SECONDS = 10.0  # from the end of a job that others wait for to the next listing


class JobList:
    """The jobs that Slurm lists, and those that it listed earlier."""

    def __init__(
        self, config: Config, start_agent: Callable[[JobInfo, float], AgentConnection | None], once: bool
    ) -> None:
        """Raises UsageError if Slurm does not answer."""
        self.note: str | None = None  # why the list is out of date
        self._start_agent, self._once, self._squeue_every = start_agent, once, config.squeue_every
        self._jobs: dict[str, SlurmJob] = {}
        self._stacks: list[list[str]] = []  # the keys of all jobs; one that stands alone is a stack of its own
        self._job_stacks: dict[str, JobStack] = {}  # by the first of those keys
        self._dropped: set[str] = set()  # jobs that are over, and that Slurm still lists
        self._stopped_jobs: set[str] = set()
        self._had_live_build = self._awaits_listing = False
        self._output_readers = OutputReaders(config)
        self._list_at = time.monotonic() + config.squeue_every
        self._squeue_call: BackgroundCall[list[JobInfo]] = BackgroundCall("squeue")
        self._take_first_listing(_list_jobs(), time.monotonic())

    @property
    def nodes(self) -> list[Node]:
        return [job.node for job in list(self._jobs.values())]

    @property
    def awaited(self) -> int:
        """How many answers are still to come, from the jobs and from Slurm."""
        return sum(not job.answered for job in self._jobs.values()) + int(self._awaits_listing)

    def poll(self, now: float, paused: bool) -> list[Build]:
        self._list_jobs_if_due(now)
        self._output_readers.start_next()
        for job in list(self._jobs.values()):
            job.poll(now, paused=paused)
        self._publish_endings()
        return [build for stack in self._stacks for build in self._builds_of(stack, now)]

    def list_before_the_end(self, builds: Sequence[Build], now: float) -> None:
        """A watcher exits when no build is left, and a job may have come and gone since the last listing."""
        has_live_build = any(not build.ended and not build.leftover for build in builds)
        if self._had_live_build and not has_live_build and not self._once:
            self._list_at, self._awaits_listing = now, True
        self._had_live_build = has_live_build

    def close(self) -> None:
        self._output_readers.close()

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

    def _list_jobs_if_due(self, now: float) -> None:
        call = self._squeue_call
        if self._once or not (call.pending or now >= self._list_at):
            return
        if not call.pending:
            self._list_at = now + self._squeue_every
        try:
            if (listing := call.run(_list_jobs, 0.5)) is not None:
                self.note = None
                self._take_listing(listing, now)
        except UsageError as error:
            self.note = f"The list of jobs is out of date: {error}."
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
                self._jobs[key] = SlurmJob(info, now, self._start_agent, read_output, self._once)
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
