"""Watch one build: collect, judge, respond, and make the `Build`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable

from ebwatch.base.clock import Clock
from ebwatch.config.load import Config
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.model import Build
from ebwatch.monitor.collector import Collector, PollOptions
from ebwatch.monitor.ended_failures import with_kills
from ebwatch.monitor.history_recorder import HistoryRecorder
from ebwatch.monitor.judge import Judge
from ebwatch.monitor.make_build import make_build, unread_build
from ebwatch.monitor.observation import DetailRequest, Observation
from ebwatch.monitor.poll_log import PollLog
from ebwatch.monitor.stall_responder import StallResponder
from ebwatch.monitor.verdict import Verdict
from ebwatch.parsers.rules import load_rules

if TYPE_CHECKING:
    from ebwatch.interface import Action


class BuildMonitor:
    """Holds the latest observation, verdict and `Build` of one build."""

    def __init__(self, collector: Collector, config: Config, clock: Clock, wake: Callable[[], None]) -> None:
        """`wake` is called, from any thread, when a response is ready to be shown."""
        self.collector = collector
        self.observation = Observation(clock.monotonic(), clock.wall(), collector.location, LogState(loading=0.0))
        self.verdict = Verdict("unknown", "nothing was read yet", is_loading=True, is_undecided=True)
        self.build: Build = unread_build(collector.location)
        self.is_responding = False  # `build` waits for the stacks or the evidence
        self._judge = Judge(load_rules(config.rules))
        self._responder = StallResponder(config, collector.withheld_output, wake)
        self._history = HistoryRecorder()
        self._poll_log = PollLog()

    @property
    def location(self) -> BuildLocation:
        return self.collector.location

    @property
    def is_busy(self) -> bool:
        """Whether the next poll has work to finish: more to read, a response to show, or an ending to tell."""
        observation = self.observation
        is_waiting = self.is_responding or self.verdict.awaits_stacks or self.verdict.keeps_last_build
        return is_waiting or observation.log.loading is not None or observation.has_exited

    def poll(self, options: PollOptions) -> None:
        """While a response is pending, the verdict that led to it waits, so that the two are shown together."""
        if not self.is_responding or options.cannot_wait:
            self._collect_and_judge(options)
            self._responder.respond(self.observation, self.verdict)
            self._history.record(self.observation, self.verdict)
        self.is_responding = self._responder.is_pending() and not options.cannot_wait
        if not self.is_responding and not self.verdict.keeps_last_build:
            response = self._responder.response
            build = make_build(*with_kills(self.observation, self.verdict, response.kills), response)
            self.build = self.collector.secrets.mask_again(build)

    def _collect_and_judge(self, options: PollOptions) -> None:
        culprit = self.verdict.stall.diagnosis.pid if self.verdict.stall else None
        observation = self.collector.collect(options, culprit)
        while isinstance(verdict := self._judge.judge(observation, options.config), DetailRequest):
            observation = self.collector.add_details(observation, verdict, options.table)
        self.observation, self.verdict = observation, verdict
        self._poll_log.write(observation, verdict)

    def act(self, action: Action) -> None:
        if action.kind == "end-test" and action.pid is not None:
            self._judge.kill_policy.request(action.pid, action.start_ticks)
        self._responder.act(action, self.observation, self.verdict)
        self.is_responding = self._responder.is_pending()

    def finish_writing(self, deadline: float) -> None:
        self._responder.finish_writing(deadline)
        self._history.finish_writing(deadline)
