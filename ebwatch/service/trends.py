"""Output rate, CPU and memory of each build over its recent past, for the plots."""

from __future__ import annotations

from ebwatch.interface import Trend
from ebwatch.model import Build, Snapshot

_POINTS = 120
_FIRST_STEP = 2.0
_THRESHOLDS_SHOWN = 4  # so that the work before a stall is still in the picture when it is reported


class _Recorder:
    def __init__(self, now: float) -> None:
        self.trend = Trend(_FIRST_STEP)
        self._began = now
        self._bytes: int | None = None
        self._written = 0
        self._cpu: list[float] = []

    def observe(self, build: Build, now: float) -> None:
        self._written += max(0, build.output_bytes - (build.output_bytes if self._bytes is None else self._bytes))
        self._bytes = build.output_bytes
        self._cpu.append(sum(process.cpu or 0 for process in build.processes))
        trend, elapsed = self.trend, now - self._began
        if elapsed < trend.step:
            return
        steps = min(_POINTS, int(elapsed / trend.step))
        seen = steps * bool(build.processes)
        series = [
            (*trend.output, *[self._written / elapsed] * steps),
            (*trend.cpu, *[sum(self._cpu) / len(self._cpu)] * seen),
            (*trend.memory, *[float(sum(process.rss for process in build.processes))] * seen),
        ]
        self._began, self._written, self._cpu = now - elapsed % trend.step, 0, []
        if len(series[0]) > _POINTS and trend.step * _POINTS < _THRESHOLDS_SHOWN * (build.stall_after or 0):
            self.trend = Trend(2 * trend.step, *map(_halved, series))
        else:
            self.trend = Trend(trend.step, *(values[-_POINTS:] for values in series))


def _halved(values: tuple[float, ...]) -> tuple[float, ...]:
    even = values[len(values) % 2 :]
    return tuple((one + other) / 2 for one, other in zip(even[::2], even[1::2]))


class Trends:
    def __init__(self) -> None:
        self._recorders: dict[str, _Recorder] = {}

    def observe(self, snapshot: Snapshot, now: float) -> dict[str, Trend]:
        watched = [build for build in snapshot.builds if not build.leftover and build.loading is None]
        self._recorders = {build.id: self._recorders.get(build.id) or _Recorder(now) for build in watched}
        for build in watched:
            if not build.ended and build.state not in ("pending", "unreachable"):
                self._recorders[build.id].observe(build, now)
        return {key: recorder.trend for key, recorder in self._recorders.items()}
