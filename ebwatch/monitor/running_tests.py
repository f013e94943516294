"""Which tests run now, and since when."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ebwatch.model import Current
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.stall_timers import StallTimers
from ebwatch.parsers.runners import suites_in_command_lines
from ebwatch.samples import ProcessSample


class RunningTests:
    """Remembers when each test was first seen to run."""

    def __init__(self) -> None:
        self._since: dict[tuple[str | None, str | None], float] = {}

    def update(self, observation: Observation, timers: StallTimers) -> tuple[Current, ...]:
        """The stalled suite first, then what is exact, and of that the longest-running."""
        now, processes = observation.now, observation.processes
        current = _with_command_lines(observation.log.current, processes.samples if processes else ())
        began = {(one.suite, one.id): now - timers.silence_of_suite(one.suite, now) for one in current}
        self._since = {key: self._since.get(key, time) for key, time in began.items()}
        timed = (replace(one, running_for=one.running_for or now - self._since[one.suite, one.id]) for one in current)
        task = timers.worst(now).task
        stalled_suite = task.suite if task else None

        def order(one: Current) -> tuple[bool, bool, float]:
            return stalled_suite is not None and one.suite != stalled_suite, not one.exact, -(one.running_for or 0)

        return tuple(sorted(timed, key=order))


def _with_command_lines(current: Sequence[Current], processes: Sequence[ProcessSample]) -> Sequence[Current]:
    if any(one.exact and one.suite for one in current):
        return current
    started = suites_in_command_lines(processes)
    if len(started) == 1:  # a test that runs without a runner of suites does not print its file's name
        current = [one if one.suite else replace(one, suite=started[0].suite) for one in current]
    named = {one.suite for one in current}
    return [*(one for one in started if one.suite not in named), *current]
