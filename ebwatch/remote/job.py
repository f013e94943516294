"""One Slurm job: run an agent in it, and add what Slurm knows to what the agent sees.

queued -> running -> ending -> reading -> ended
queued -> reading -> ended
"""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Literal

from ebwatch.model import Build, Job
from ebwatch.outlook.estimate import overrun
from ebwatch.remote.connection import AgentConnection
from ebwatch.remote.ended_job import ended_builds
from ebwatch.remote.job_ending import FORGOTTEN, REQUEUED, EndingQuery, awaiting_ending
from ebwatch.remote.job_output import JobOutput
from ebwatch.remote.node import Node
from ebwatch.remote.stack import Member
from ebwatch.slurm.commands import ENDINGS, JobInfo
from ebwatch.stall.warnings import job_warning

JobState = Literal[
    "queued",
    "running",  # an agent is in it, or is started from time to time
    "ending",  # it has ended, but its agent or Slurm may have more to say
    "reading",  # its script and its output file
    "ended",
]

_NEW_JOB_SECONDS = 120.0  # in which a job may still be loading its modules
_LINGER_IN_NEW_JOB, _LINGER = 20.0, 3.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 15.0, 1800.0  # between agents in a job that has no build
_VERDICT_SECONDS = 45.0  # Slurm gives a job's processes 30 s to end


class SlurmJob:
    """Follows one job from the queue to its end."""

    def __init__(
        self,
        info: JobInfo,
        now: float,
        start_agent: Callable[[JobInfo, float], AgentConnection | None],
        read_output: Callable[[JobInfo, bool], JobOutput],
        once: bool,
    ) -> None:
        """`start_agent` returns None if it is to be asked again later."""
        self.state: JobState = "queued"
        self.node = Node(f"job{info.key}", info.node or "", self._connect)
        self.needs = info.needs  # all that were ever listed
        self.is_leftover = False  # it had ended before ebwatch started, like the rest of its stack
        self._info, self._listed_at = info, now
        self._start_agent, self._read_output, self._once = start_agent, read_output, once
        self._output: JobOutput | None = None
        self._ended_builds: list[Build] | None = None
        self._waiting_build: Build | None = None  # kept, since a thousand jobs may wait
        self._was_running = False
        self._was_waiting = info.state == "PENDING"
        self._ending = FORGOTTEN  # until Slurm gives another; it counts only once the job has ended
        self._ending_query = EndingQuery(info)
        self._agents_without_build = 0  # in a row
        self._stopped: set[str] = set()  # builds that failed or were lost from sight, maybe because of Slurm
        self._stopped_at = now
        self._outlived: set[str] = set()  # builds after which the job ran on
        self.update(info, now)

    @property
    def is_over(self) -> bool:
        return self._ended_builds is not None

    @property
    def is_closing(self) -> bool:
        """It has stopped, and ebwatch is finding out how."""
        return self.state in ("ending", "reading") or self._ending_query.is_active

    @property
    def answered(self) -> bool:
        if self.state == "ended" or (self.is_closing and not self.node.known_builds()):
            return self.is_over
        return self._info.state != "RUNNING" or self.node.answered

    @property
    def is_blocked(self) -> bool:
        return bool(self._info.failed_needs)

    @property
    def needed_keys(self) -> list[str]:
        return [self._info.key_of(need) for need in self.needs]

    def update(self, info: JobInfo | None, now: float) -> None:
        """Take its line of a new listing, or None if it is no longer listed."""
        if info is None:
            if self.state == "running":
                self._ending_query.ask_once(now)
            self._end(FORGOTTEN)
            return
        has_just_stopped = info.state == "COMPLETING" and (self.state == "queued" or self._info.state == "RUNNING")
        self._listed_at, self._waiting_build = now, None
        if info.state == "PENDING" and self.state in ("running", "ending"):
            self._end(REQUEUED)
        if self.state == "queued" or info.state != "PENDING":  # the rest of a requeued job's line is of its next run
            self._info = info
        self.needs = tuple(dict.fromkeys((*self.needs, *info.needs)))
        if info.state in ENDINGS and self.state in ("queued", "running", "ending"):
            self._end(info.state)
        elif has_just_stopped and self.state in ("queued", "running") and not self.node.known_builds():
            self.state = "running"
            self._ending_query.start(now, briefly=self._once)

    def poll(self, now: float, paused: bool) -> None:
        if self.state == "queued" and self._info.state == "RUNNING":
            self.state, self.node.host = "running", self._info.node or ""
            self._was_running = True
        if self.state in ("running", "ending"):
            self._poll_agent(now, paused)
            self._check_stopped_builds(now)
        if self.state == "ending" and self.node.connection is None and not self._ending_query.is_active:
            self.state = "reading"
        if self.state == "reading":
            self._poll_output()

    def publish_ending(self) -> None:
        """Until this is called, its builds show no ending that only Slurm or the output file gives."""
        if self.state == "ended" and self._ended_builds is None:
            builds = ended_builds(
                self._placeholder(Job(self._info.id)),
                self.node.known_builds(),
                self._outlived,
                self._info,
                self._ending,
                self._output,
            )
            self._ended_builds = [replace(one, leftover=True) for one in builds] if self.is_leftover else builds
            self._output = None

    def member(self, now: float) -> Member:
        return Member(self._info, self.needs, self._ending if self.is_over else None, self.builds(now))

    def builds(self, now: float) -> list[Build]:
        if self._ended_builds is not None:
            return self._ended_builds
        if self.state == "queued":
            return [self._waiting()]
        if (self.is_closing or self.state == "ended") and not self.node.known_builds():
            return [self._waiting()] if self._was_waiting else []
        return self._live_builds(self._job(now), now)

    def _waiting(self) -> Build:
        if self._waiting_build is None:
            self._waiting_build = self._placeholder(Job(self._info.id, self._info.time_left, self._info.reason))
        return self._waiting_build

    def _poll_output(self) -> None:
        known = self.node.known_builds()
        needs_output = not known or self._ending != "COMPLETED" or any(one.state != "succeeded" for one in known)
        if needs_output and self._output is None:
            self._output = self._read_output(self._info, self._was_running or bool(self._info.nodes))
        if self._output is None or self._output.is_done:
            self.state = "ended"

    def _end(self, ending: str) -> None:
        if self.state == "queued":
            self.state = "reading"
        elif self.state == "running":
            self.state = "ending"
        if self._ending == FORGOTTEN:
            self._ending = ending
        if self._ending != FORGOTTEN:
            self._ending_query.stop()

    def _is_new(self) -> bool:
        """Whether a build may yet start in it, so that the first agent should wait for one."""
        return not self._once and not self._agents_without_build and (self._info.elapsed or 0) < _NEW_JOB_SECONDS

    def _connect(self) -> AgentConnection | None:
        if self.state != "running" or self._info.state != "RUNNING":
            return None
        return self._start_agent(self._info, _LINGER_IN_NEW_JOB if self._is_new() else _LINGER)

    def _poll_agent(self, now: float, paused: bool) -> None:
        node = self.node
        was_connected = node.connection is not None
        node.poll(now, paused)
        if node.connection is not None:
            if self.state == "ending" and node.problem is not None:
                node.connection.terminate()
        elif was_connected and node.is_idle and not self._once:
            if all(one.ended for one in node.known_builds()):
                self._agents_without_build += 1
            else:
                self._agents_without_build = 0
            pause = _SHORTEST_PAUSE * 2 ** min(self._agents_without_build - 1, 10)
            node.connect_at = now + min(_LONGEST_PAUSE, pause)

    def _check_stopped_builds(self, now: float) -> None:
        """When a build stops, find out whether the job has ended too."""
        builds = self.node.known_builds()
        lost = {build.id for build in builds if self.node.connection is None and not build.ended}
        failed = {build.id for build in builds if build.ended and build.state != "succeeded"} - self._outlived
        stopped = set() if self._once else lost | failed
        if stopped - self._stopped:
            self._stopped_at = now
            self._ending_query.start(now)
        self._stopped = stopped
        if self._ending != FORGOTTEN:
            self._ending_query.stop()
        elif ending := self._ending_query.poll(now, has_lost_build=bool(lost)):
            self._end(ending)
        if self.state == "running" and not self._ending_query.is_active:
            self._outlived |= failed

    def _job(self, now: float) -> Job:
        info, time_left = self._info, None
        if info.state == "RUNNING" and info.time_left is not None:
            time_left = max(0.0, info.time_left - (now - self._listed_at))
        return Job(info.id, time_left, info.reason if self._ending == FORGOTTEN else self._ending)

    def _placeholder(self, job: Job) -> Build:
        return Build(self.node.name, self._info.node, easyconfig=self._info.name, state="pending", job=job)

    def _live_builds(self, job: Job, now: float) -> list[Build]:
        node, known = self.node, self.node.known_builds()
        if known:
            is_lost = self.state in ("running", "ending") and not all(build.ended for build in known)
            builds = node.builds(now) if is_lost else known
            return [self._with_job(build, job, now) for build in builds]
        if node.problem is not None:  # nothing says that it runs EasyBuild, so it raises no alert
            return [replace(build, job=job, leftover=True) for build in node.builds(now)]
        if self._was_running and self._is_new() and not node.is_idle:
            return [self._placeholder(replace(job, reason="Starting"))]
        return []

    def _with_job(self, build: Build, job: Job, now: float) -> Build:
        build = replace(build, job=job)
        is_recent = now - self._stopped_at < _VERDICT_SECONDS or self.state in ("reading", "ended")
        just_stopped = build.id in self._stopped and is_recent
        if just_stopped and (self._ending_query.is_active or self._ending != FORGOTTEN) and build.state != "succeeded":
            return awaiting_ending(build)
        if build.ended:
            return build
        # These need the job's time left, which an agent does not ask Slurm for.
        warnings = job_warning(job), overrun(build.easyconfig, job, build.estimate)
        return replace(build, warnings=(*build.warnings, *filter(None, warnings)))
