"""One Slurm job: enter it while it runs, and add what Slurm knows to what was seen inside."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable

from ebwatch.base.background import BackgroundCall
from ebwatch.model import Build, Job, Notice
from ebwatch.outlook.estimate import overrun
from ebwatch.remote.link import AgentConnection
from ebwatch.remote.node import Node, ended_unseen
from ebwatch.slurm import commands
from ebwatch.slurm.commands import ENDINGS, JobInfo
from ebwatch.stall.warnings import job_warning

_YOUNG_SECONDS = 120.0  # in which a job may still be loading its modules
_LINGER_YOUNG, _LINGER = 20.0, 3.0
_FIRST_VISIT, _RAREST_VISIT = 15.0, 1800.0  # between looks into a job that has no build
_VERDICT_SECONDS = 45.0  # Slurm gives a job's processes 30 s to end
_WORDS = {**ENDINGS, "REQUEUED": "was requeued, as after a node failure or preemption", "": "has ended"}
_ASK_AFTER = (0.0, 1.0, 3.0, 7.0, 15.0, 31.0, 43.0)


class SlurmJob:
    def __init__(
        self, listed: JobInfo, now: float, enter: Callable[[JobInfo, float], AgentConnection | None], once: bool
    ) -> None:
        self.listed, self._listed_at = listed, now
        self.node: Node | None = None
        self._enter, self._once = enter, once
        self._visits = 0
        self._doubtful: set[str] = set()  # builds that were cut off or lost from sight, maybe by Slurm
        self._settled: set[str] = set()  # builds that the job has outlived
        self._doubt_since = now
        self._questions: list[float] = []
        self._call: BackgroundCall[list[str | None]] = BackgroundCall("job-state")
        self._script_call: BackgroundCall[bool] = BackgroundCall("job-script")
        self._is_easybuild: bool | None = None
        self._ending: str | None = None

    @property
    def is_over(self) -> bool:
        return self._ending is not None and (self.node is None or self.node.link is None)

    @property
    def answered(self) -> bool:
        return self.listed.state != "RUNNING" or (self.node is not None and self.node.answered)

    def update(self, listed: JobInfo | None, now: float) -> None:
        """`listed` is None once Slurm has forgotten the job."""
        if listed is not None:
            self.listed, self._listed_at = listed, now
        if self._ending is None and (listed is None or listed.state in ENDINGS):
            self._ending = listed.state if listed else ""
            self._questions = [] if listed or self.node is None else [now]
        elif listed is not None and listed.state == "PENDING" and self.node is not None:
            self._ending = self._ending or "REQUEUED"

    def poll(self, now: float, paused: bool) -> None:
        if self.node is None and self.listed.state == "RUNNING" and self._ending is None:
            self.node = Node(f"job{self.listed.id}", self.listed.node or "", self._connect)
        node = self.node
        if node is None:
            if self._ending not in (None, "", "COMPLETED") and self._is_easybuild is None:
                self._is_easybuild = self._script_call.run(lambda: commands.runs_easybuild(self.listed.id), 0.5)
            return
        had_link = node.link is not None
        node.poll(now, paused)
        builds = node.known_builds()
        if self._ending is not None and node.link is not None and node.problem is not None:
            node.link.cut()
        if had_link and node.link is None and node.is_resting and not self._once:
            self._visits = 0 if any(not build.ended for build in builds) else self._visits + 1
            node.connect_at = now + min(_RAREST_VISIT, _FIRST_VISIT * 2 ** min(self._visits - 1, 10))
        lost = {build.id for build in builds if node.link is None and not build.ended}
        cut_off = {build.id for build in builds if build.ended and build.state != "succeeded"} - self._settled
        earlier, self._doubtful = self._doubtful, set() if self._once else lost | cut_off
        if self._doubtful - earlier:
            self._doubt_since, self._questions = now, [now + delay for delay in _ASK_AFTER]
        self._ask_why(now, bool(lost))
        if not self._questions and self._ending is None:
            self._settled |= cut_off

    def builds(self, now: float) -> list[Build]:
        listed, node = self.listed, self.node
        counts_down = listed.state == "RUNNING" and listed.time_left is not None
        left = max(0.0, (listed.time_left or 0) - (now - self._listed_at)) if counts_down else None
        job = Job(listed.id, left, self._ending or listed.reason)
        waiting = Build(f"job{listed.id}", listed.node, easyconfig=listed.name, state="pending", job=job)
        if node is None and self._ending is not None:
            if self._ending in ENDINGS and self._is_easybuild is not False and self._ending != "COMPLETED":
                return [self._concluded(waiting) if self._is_easybuild else waiting]
            return []
        if node is None:
            return [replace(waiting, job=replace(job, time_left=listed.time_left))]
        known = node.known_builds()
        if self._ending is not None and node.link is None and not self._questions:
            return [self._concluded(replace(build, job=replace(job, time_left=None))) for build in known]
        if not known and node.problem is None:
            is_first_visit = not self._visits and not node.is_resting and self._is_young()
            return [replace(waiting, job=replace(job, reason="Starting"))] if is_first_visit else []
        if not known:  # nothing says that it runs EasyBuild, so it raises no alert
            return [replace(build, job=job, leftover=True) for build in node.builds(now)]
        shown = node.builds(now) if any(not build.ended for build in known) else known
        return [self._in_running_job(replace(build, job=job), now) for build in shown]

    def _is_young(self) -> bool:
        return not self._once and (self.listed.elapsed or 0) < _YOUNG_SECONDS

    def _connect(self) -> AgentConnection | None:
        if self._ending is not None or self.listed.state != "RUNNING":
            return None
        return self._enter(self.listed, _LINGER_YOUNG if self._is_young() and not self._visits else _LINGER)

    def _ask_why(self, now: float, lost: bool) -> None:
        """A few questions about this one job, since the next listing may be a minute away."""
        if self._ending or not (self._call.pending or (self._questions and now >= self._questions[0])):
            self._questions = [] if self._ending else self._questions
            return
        answer = self._call.run(lambda: [commands.state_of(self.listed.id)], 0.5)
        if answer is not None:
            del self._questions[:1]
            if answer[0] in (*ENDINGS, "PENDING"):
                self._ending, self._questions = "REQUEUED" if answer[0] == "PENDING" else answer[0], []
            elif answer[0] in ("RUNNING", None) and not lost and len(self._questions) < len(_ASK_AFTER) - 2:
                self._questions = []  # the job outlives its build

    def _in_running_job(self, build: Build, now: float) -> Build:
        is_asking = build.id in self._doubtful and now - self._doubt_since < _VERDICT_SECONDS
        if is_asking and (self._questions or self._ending) and build.state != "succeeded":
            notes = (*build.notes, "It has stopped, and ebwatch is asking Slurm why.")
            warnings = tuple(one for one in build.warnings if one.key not in ("gone", "unreachable"))
            state = "unknown" if build.ended else build.state
            return replace(build, state=state, gone=False, notes=notes, warnings=warnings)
        notices = () if build.ended else (job_warning(build.job), overrun(build.easyconfig, build.job, build.estimate))
        return replace(build, warnings=(*build.warnings, *filter(None, notices)))

    def _concluded(self, build: Build) -> Build:
        ending = self._ending or ""
        why = f"Slurm job {self.listed.id} {_WORDS[ending]}"
        by_slurm = ending not in ("", "COMPLETED", "FAILED")
        has_verdict = build.ended and not build.gone
        if build.state == "succeeded" or build.id in self._settled or (has_verdict and not by_slurm):
            return build
        if ending in ("", "COMPLETED"):
            return ended_unseen(build, f"{why}.")
        state = (
            "cancelled" if ending == "CANCELLED" else "failed" if build.state == "failed" or not by_slurm else "died"
        )
        error = " ".join(filter(None, (f"{why} ({ending}).", build.error if has_verdict else None)))
        warnings: tuple[Notice, ...] = tuple(one for one in build.warnings if one.key != "gone")
        return replace(build, state=state, gone=False, error=error, silent_for=None, diagnosis=None, warnings=warnings)
