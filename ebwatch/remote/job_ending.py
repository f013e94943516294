"""How a Slurm job ended, and what that means for its builds. No agent can tell: it ends with the job."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.base.background import BackgroundCall
from ebwatch.model import Build, JobEndReason, State
from ebwatch.remote.node import ended_unseen
from ebwatch.slurm import commands
from ebwatch.slurm.commands import ENDINGS, JobInfo

# Two endings beside Slurm's own.
REQUEUED = "REQUEUED"
FORGOTTEN = "FORGOTTEN"  # it has left the queue, and Slurm has not said how

_PHRASES = {**ENDINGS, REQUEUED: "was requeued, as after a node failure or preemption", FORGOTTEN: "has ended"}
END_REASONS: dict[str, JobEndReason] = {
    "COMPLETED": "completed",
    "FAILED": "failed",
    "TIMEOUT": "time-limit",
    "DEADLINE": "time-limit",
    "OUT_OF_MEMORY": "out-of-memory",
    "CANCELLED": "cancelled",
    "NODE_FAIL": "node-failure",
    "BOOT_FAIL": "node-failure",
    "PREEMPTED": "preempted",
}
_QUERY_DELAYS = (0.0, 1.0, 3.0, 7.0, 15.0, 31.0, 43.0)
_BRIEF_SECONDS = 3.0
_QUERIES_TO_OUTLIVE = 3  # a job that still runs after these has outlived its build


class EndingQuery:
    """Asks Slurm a few times whether one job has ended, since the next listing may be a minute away."""

    def __init__(self, job: JobInfo) -> None:
        self._job = job
        self._due: list[float] = []
        self._call: BackgroundCall[tuple[str | None]] = BackgroundCall("job-state")

    @property
    def is_active(self) -> bool:
        return bool(self._due)

    def start(self, now: float, briefly: bool = False) -> None:
        self._due = [now + delay for delay in _QUERY_DELAYS if delay <= _BRIEF_SECONDS or not briefly]

    def ask_once(self, now: float) -> None:
        self._due = [now]

    def stop(self) -> None:
        self._due = []

    def poll(self, now: float, has_lost_build: bool) -> str | None:
        """The ending, once Slurm gives one."""
        if not (self._call.pending or (self._due and now >= self._due[0])):
            return None
        answer = self._call.run(lambda: (commands.state_of(self._job),), 0.5)
        if answer is None:
            return None
        del self._due[:1]
        (state,) = answer
        if state == "PENDING" or state in ENDINGS:
            self.stop()
            return REQUEUED if state == "PENDING" else state
        asked = len(_QUERY_DELAYS) - len(self._due)
        if state in ("RUNNING", None) and not has_lost_build and asked >= _QUERIES_TO_OUTLIVE:
            self.stop()
        return None


def awaiting_ending(build: Build) -> Build:
    """Without its own ending, which Slurm's may yet replace."""
    notes = (*build.notes, "It has stopped, and ebwatch is asking Slurm why.")
    warnings = tuple(one for one in build.warnings if one.key not in ("gone", "unreachable"))
    return replace(build, state="unknown" if build.ended else build.state, gone=False, notes=notes, warnings=warnings)


def has_verdict(build: Build) -> bool:
    return build.ended and not build.gone


def with_ending(build: Build, job_id: str, ending: str) -> Build:
    reason = f"Slurm job {job_id} {_PHRASES[ending]}"
    by_slurm = ending not in (FORGOTTEN, "COMPLETED", "FAILED")
    if build.state == "succeeded" or (has_verdict(build) and not by_slurm):
        return build
    if ending in (FORGOTTEN, "COMPLETED"):
        return ended_unseen(build, f"{reason}.")
    state: State = "died"
    if ending == "CANCELLED":
        state = "cancelled"
    elif ending == "FAILED" or build.state == "failed":
        state = "failed"
    error = f"{reason} ({ending})."
    if has_verdict(build) and build.error:
        error += f" {build.error}"
    warnings = tuple(one for one in build.warnings if one.key != "gone")
    return replace(build, state=state, gone=False, error=error, silent_for=None, diagnosis=None, warnings=warnings)
