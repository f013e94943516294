"""One Slurm job: run an agent in it, and add what Slurm knows to what the agent sees.

queued -> running -> ending -> ended
queued -> missed
"""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Literal

from ebwatch.base.background import BackgroundCall
from ebwatch.model import Build, Job
from ebwatch.outlook.estimate import overrun
from ebwatch.remote.connection import AgentConnection
from ebwatch.remote.job_ending import FORGOTTEN, REQUEUED, EndingQuery, awaiting_ending, with_ending
from ebwatch.remote.node import Node
from ebwatch.slurm import commands
from ebwatch.slurm.commands import ENDINGS, JobInfo
from ebwatch.stall.warnings import job_warning

JobState = Literal[
    "queued",
    "running",  # an agent is in it, or is started from time to time
    "ending",  # it has ended, but its agent or Slurm may have more to say
    "ended",
    "missed",  # it ended before it was seen to run
]

_NEW_JOB_SECONDS = 120.0  # in which a job may still be loading its modules
_LINGER_IN_NEW_JOB, _LINGER = 20.0, 3.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 15.0, 1800.0  # between agents in a job that has no build
_VERDICT_SECONDS = 45.0  # Slurm gives a job's processes 30 s to end


class SlurmJob:
    """Follows one job from the queue to its end."""

    def __init__(
        self, info: JobInfo, now: float, start_agent: Callable[[JobInfo, float], AgentConnection | None], once: bool
    ) -> None:
        self.state: JobState = "queued"
        self.node = Node(f"job{info.id}", info.node or "", self._connect)
        self._info, self._listed_at = info, now
        self._start_agent, self._once = start_agent, once
        self._ending = FORGOTTEN  # until Slurm gives another; it counts only once the job has ended
        self._ending_query = EndingQuery(info.id)
        self._empty_visits = 0  # agents in a row that found no build
        self._stopped: set[str] = set()  # builds that failed or were lost from sight, maybe because of Slurm
        self._stopped_at = now
        self._outlived: set[str] = set()  # builds after which the job ran on
        self._script_call: BackgroundCall[bool] = BackgroundCall("job-script")
        self._runs_easybuild: bool | None = None

    @property
    def is_over(self) -> bool:
        return self.state not in ("queued", "running") and self.node.connection is None

    @property
    def answered(self) -> bool:
        return self._info.state != "RUNNING" or self.node.answered

    def update(self, info: JobInfo | None, now: float) -> None:
        """Take its line of a new listing, or None if it is no longer listed."""
        if info is None:
            if self.state == "running":
                self._ending_query.ask_once(now)
            self._end(FORGOTTEN)
            return
        self._info, self._listed_at = info, now
        if info.state in ENDINGS and self.state in ("queued", "running"):
            self._end(info.state)
        elif info.state == "PENDING" and self.state not in ("queued", "missed"):
            self._end(REQUEUED)

    def poll(self, now: float, paused: bool) -> None:
        if self.state == "queued" and self._info.state == "RUNNING":
            self.state, self.node.host = "running", self._info.node or ""
        if self.state in ("running", "ending"):
            self._poll_agent(now, paused)
            self._check_stopped_builds(now)
        if self.state == "ending" and self.node.connection is None and not self._ending_query.is_active:
            self.state = "ended"
        if self.state == "missed" and self._has_failed() and self._runs_easybuild is None:
            self._runs_easybuild = self._script_call.run(lambda: commands.runs_easybuild(self._info.id), 0.5)

    def builds(self, now: float) -> list[Build]:
        info, job = self._info, self._job(now)
        if self.state == "queued":
            return [self._placeholder(replace(job, time_left=info.time_left))]
        if self.state == "missed":
            if not self._has_failed() or self._runs_easybuild is False:
                return []
            build = self._placeholder(job)
            return [with_ending(build, info.id, self._ending) if self._runs_easybuild else build]
        if self.state == "ended":
            builds = [replace(one, job=replace(job, time_left=None)) for one in self.node.known_builds()]
            return [one if one.id in self._outlived else with_ending(one, info.id, self._ending) for one in builds]
        return self._live_builds(job, now)

    def _end(self, ending: str) -> None:
        if self.state == "queued":
            self.state = "missed"
        elif self.state == "running":
            self.state = "ending"
        if self._ending == FORGOTTEN:
            self._ending = ending
        if self._ending != FORGOTTEN:
            self._ending_query.stop()

    def _has_failed(self) -> bool:
        return self._ending not in (FORGOTTEN, "COMPLETED")

    def _is_new(self) -> bool:
        """Whether a build may yet start in it, so that the first agent should wait for one."""
        return not self._once and not self._empty_visits and (self._info.elapsed or 0) < _NEW_JOB_SECONDS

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
            self._empty_visits = self._empty_visits + 1 if all(one.ended for one in node.known_builds()) else 0
            node.connect_at = now + min(_LONGEST_PAUSE, _SHORTEST_PAUSE * 2 ** min(self._empty_visits - 1, 10))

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
            builds = known if all(build.ended for build in known) else node.builds(now)
            return [self._with_job(build, job, now) for build in builds]
        if node.problem is not None:  # nothing says that it runs EasyBuild, so it raises no alert
            return [replace(build, job=job, leftover=True) for build in node.builds(now)]
        if self._is_new() and not node.is_idle:
            return [self._placeholder(replace(job, reason="Starting"))]
        return []

    def _with_job(self, build: Build, job: Job, now: float) -> Build:
        build = replace(build, job=job)
        just_stopped = build.id in self._stopped and now - self._stopped_at < _VERDICT_SECONDS
        if just_stopped and (self._ending_query.is_active or self._ending != FORGOTTEN) and build.state != "succeeded":
            return awaiting_ending(build)
        if build.ended:
            return build
        # These need the job's time left, which an agent does not ask Slurm for.
        warnings = job_warning(job), overrun(build.easyconfig, job, build.estimate)
        return replace(build, warnings=(*build.warnings, *filter(None, warnings)))
