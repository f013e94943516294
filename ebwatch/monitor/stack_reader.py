"""Take the stacks of stalled processes in the background, so that no other build waits for them."""

from __future__ import annotations

import time
from collections.abc import Sequence

from ebwatch.base.background import Task
from ebwatch.monitor.activity_reader import samples_of
from ebwatch.monitor.observation import Observation, StackAnswer
from ebwatch.samples import ProcessSample, ThreadStack

STACK_SECONDS = 5.0
_GIVE_UP_SECONDS = 8.0
_MOST_PROCESSES = 16


class StackReader:
    """Takes one set of stacks at a time."""

    def __init__(self, read_memory: bool) -> None:
        self._read_memory = read_memory
        self._task: Task[tuple[ThreadStack, ...]] | None = None
        self._timer = ""
        self._started = 0.0

    def read(self, observation: Observation, timer: str) -> StackAnswer:
        """Returns at once. Ask again in later polls for as long as the answer is pending."""
        from ebwatch.system import stacks  # see `stall_modules`

        is_stale = time.monotonic() - self._started > 2 * _GIVE_UP_SECONDS
        if self._task is None or self._timer != timer or is_stale:
            pids = pids_worth_a_stack(observation, samples_of(observation, timer))
            if not pids or not self._read_memory:
                return StackAnswer(timer)
            self._timer, self._started = timer, time.monotonic()
            deadline = self._started + STACK_SECONDS
            try:
                self._task = Task(lambda: stacks.take_stacks(pids, deadline)).start("read-stacks")
            except RuntimeError:  # the build may have used up the threads that it shares with ebwatch
                return StackAnswer(timer)
        task = self._task
        if not task.wait() and time.monotonic() - self._started < _GIVE_UP_SECONDS:
            return StackAnswer(timer, is_pending=True)
        self._task = None
        return StackAnswer(timer, task.result() if task.wait() else ())


def pids_worth_a_stack(observation: Observation, samples: Sequence[ProcessSample]) -> list[int]:
    """Children first. A shell that only waits for its child has nothing to tell."""
    root = observation.location.root
    eb_pid = root.pid if root and observation.location.is_eb else None
    living = [one for one in reversed(samples) if one.state != "Z" and one.pid != eb_pid]
    return [one.pid for one in living if not _only_waits_for_child(one)][:_MOST_PROCESSES]


def _only_waits_for_child(process: ProcessSample) -> bool:
    """Python's stack is worth having even then, since it may name the test."""
    return process.wait == "child" and process.thread_count == 1 and "python" not in process.argv[0]
