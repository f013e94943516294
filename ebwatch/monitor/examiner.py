"""All that needs a build's processes beyond the stall clock: its resources, and the inquest into a stall."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable

from ebwatch.clock import Clock
from ebwatch.config import Config
from ebwatch.follow.place import Place
from ebwatch.follow.reading import Reading
from ebwatch.model import Build
from ebwatch.monitor.inquest import Inquest
from ebwatch.monitor.lanes import Lane
from ebwatch.monitor.resources import Resources
from ebwatch.monitor.scene import SceneBuilder
from ebwatch.monitor.vitals import Vitals
from ebwatch.samples import Scene
from ebwatch.stall.verdict import Thresholds
from ebwatch.system.processes import ProcessTable

_CHECK_SECONDS = 10.0


class Examiner:
    def __init__(
        self, place: Place, vitals: Vitals, config: Config, clock: Clock, recovered: Callable[[], bytes]
    ) -> None:
        self._clock = clock
        self._resources = Resources(place, vitals, clock.monotonic(), clock.wall(), config.asks_slurm)
        self._scenes = SceneBuilder(place, vitals, self._resources)
        self.inquest = Inquest(vitals, config, clock, recovered)

    def attend(
        self, build: Build, lane: Lane, reading: Reading, thresholds: Thresholds, table: ProcessTable, sampled: bool
    ) -> Build:
        now, resources = self._clock.monotonic(), self._resources

        def scene() -> Scene:
            return self._scenes.build(lane, reading, table, now, self._clock.wall(), within=thresholds.idle / 2)

        def with_limits(build: Build) -> Build:
            return replace(
                build, limits=resources.limits_to_show(table, build.diagnosis.pid if build.diagnosis else None, now)
            )

        build = resources.attend(build, reading.session.package, table, now, min(_CHECK_SECONDS, thresholds.idle / 2))
        stall = (id(lane), lane.clock.stalled_at)
        return with_limits(self.inquest.attend(with_limits(build), reading.session, stall, scene if sampled else None))

    def at_end(self, build: Build) -> Build:
        """The output that eb withheld is lost with it, unless it is saved now."""
        return self.inquest.save(build) if build.state in ("died", "cancelled") and not build.leftover else build
