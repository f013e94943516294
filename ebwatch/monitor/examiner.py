"""All that needs a build's processes beyond the stall clock: its resources, and the inquest into a stall."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable

from ebwatch.base.clock import Clock
from ebwatch.config.load import Config
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.model import Build
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.monitor.resources import Resources
from ebwatch.monitor.stall_facts import SceneBuilder
from ebwatch.monitor.stall_responder import StallResponder
from ebwatch.monitor.stall_timers import StallTimer
from ebwatch.samples import StallFacts
from ebwatch.stall.stall_clock import Thresholds
from ebwatch.system.processes import ProcessTable

_CHECK_SECONDS = 10.0


class Examiner:
    def __init__(
        self,
        location: BuildLocation,
        vitals: ProcessSampler,
        config: Config,
        clock: Clock,
        recovered: Callable[[], bytes],
    ) -> None:
        self._clock = clock
        self._resources = Resources(location, vitals, clock.monotonic(), clock.wall(), config.asks_slurm)
        self._scenes = SceneBuilder(location, vitals, self._resources)
        self.inquest = StallResponder(vitals, config, clock, recovered)

    def attend(
        self,
        build: Build,
        lane: StallTimer,
        log_state: LogState,
        thresholds: Thresholds,
        table: ProcessTable,
        sampled: bool,
    ) -> Build:
        now, resources = self._clock.monotonic(), self._resources

        def facts() -> StallFacts:
            return self._scenes.build(lane, log_state, table, now, self._clock.wall(), within=thresholds.idle / 2)

        def with_limits(build: Build) -> Build:
            return replace(
                build, limits=resources.limits_to_show(table, build.diagnosis.pid if build.diagnosis else None, now)
            )

        build = resources.attend(build, log_state.session.package, table, now, min(_CHECK_SECONDS, thresholds.idle / 2))
        stall = (id(lane), lane.clock.stalled_at)
        return with_limits(
            self.inquest.attend(with_limits(build), log_state.session, stall, facts if sampled else None)
        )

    def at_end(self, build: Build) -> Build:
        """The output that eb withheld is lost with it, unless it is saved now."""
        return self.inquest.save(build) if build.state in ("died", "cancelled") and not build.leftover else build
