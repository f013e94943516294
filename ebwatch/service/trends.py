"""Output rate, CPU and memory of each build over its recent past, for the plots."""

from __future__ import annotations

from typing import Callable

from ebwatch.interface import Trend
from ebwatch.model import Build, Snapshot
from ebwatch.monitor.source import SLOWEST_SAMPLING

_POINTS = 120
_FIRST_STEP = 2.0
_THRESHOLDS_SHOWN = 4  # so that the work before a stall is still in the picture when it is reported


class _BuildRecorder:
    """Turns the polls of one build into evenly spaced points."""

    def __init__(self, now: float) -> None:
        self.trend = Trend(_FIRST_STEP)
        self._step_began = now
        self._last: Build | None = None
        self._last_seen = now
        self._bytes_in_step = 0
        self._cpu_in_step: list[float] = []

    def observe(self, build: Build, now: float) -> None:
        if build is self._last and now - self._last_seen < 2 * SLOWEST_SAMPLING:
            return  # it was not read in this poll, which is not to say that it printed nothing
        if self._last is not None:
            self._bytes_in_step += max(0, build.output_bytes - self._last.output_bytes)
        self._last, self._last_seen = build, now
        self._cpu_in_step.append(sum(process.cpu or 0 for process in build.processes))
        trend, elapsed = self.trend, now - self._step_began
        if elapsed < trend.step:
            return
        new_points = min(_POINTS, int(elapsed / trend.step))
        output, cpu, memory = trend.output, trend.cpu, trend.memory
        output += (self._bytes_in_step / elapsed,) * new_points
        if build.processes:
            cpu += (sum(self._cpu_in_step) / len(self._cpu_in_step),) * new_points
            memory += (float(sum(process.rss for process in build.processes)),) * new_points
        self._step_began, self._bytes_in_step, self._cpu_in_step = now - elapsed % trend.step, 0, []
        if len(output) > _POINTS and trend.step * _POINTS < _THRESHOLDS_SHOWN * (build.stall_after or 0):
            self.trend = Trend(2 * trend.step, _halved(output, _mean), _halved(cpu, _mean), _halved(memory, max))
        else:
            self.trend = Trend(trend.step, output[-_POINTS:], cpu[-_POINTS:], memory[-_POINTS:])


def _halved(values: tuple[float, ...], merge: Callable[[tuple[float, float]], float]) -> tuple[float, ...]:
    even = values[len(values) % 2 :]
    return tuple(map(merge, zip(even[::2], even[1::2])))


def _mean(pair: tuple[float, float]) -> float:
    return sum(pair) / 2


class Trends:
    """Records a trend for each build that is being watched."""

    def __init__(self) -> None:
        self._recorders: dict[str, _BuildRecorder] = {}

    def observe(self, snapshot: Snapshot, now: float) -> dict[str, Trend]:
        watched = [build for build in snapshot.builds if not build.leftover and build.loading is None]
        self._recorders = {build.id: self._recorders.get(build.id) or _BuildRecorder(now) for build in watched}
        for build in watched:
            if not build.ended and build.state not in ("pending", "unreachable"):
                self._recorders[build.id].observe(build, now)
        return {key: recorder.trend for key, recorder in self._recorders.items()}
