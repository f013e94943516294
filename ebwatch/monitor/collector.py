"""Read one build's logs, processes and resources into an Observation."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace

from ebwatch.base.acting_user import tasks_for
from ebwatch.base.background import Task
from ebwatch.base.clock import Clock
from ebwatch.config.load import Config
from ebwatch.follow.exit_traces import ExitTraces, is_abandoned, read_exit_traces
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.monitor.activity_reader import ActivityReader, pids_by_timer
from ebwatch.monitor.failure_marker import FailureMarker
from ebwatch.monitor.log_reader import LogReader
from ebwatch.monitor.observation import DetailRequest, Observation, ProcessState, ResourceState
from ebwatch.monitor.outlook_loader import OutlookLoader
from ebwatch.monitor.plan_history import PlanHistory
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.monitor.resources import ResourceReader
from ebwatch.monitor.secret_finder import SecretFinder
from ebwatch.monitor.stack_reader import StackReader
from ebwatch.monitor.usage_meter import UsageMeter
from ebwatch.system.machine import this_machine
from ebwatch.system.processes import ProcessTable

_RESOURCE_SECONDS = 10.0
_TRACES_SECONDS = 2.0


@dataclass(frozen=True)
class PollOptions:
    """What one poll has in common for all builds."""

    config: Config
    table: ProcessTable
    samples_processes: bool
    paused_for: float = 0.0
    cannot_wait: bool = False


class Collector:
    """Does all the reading for one build. It judges nothing, and changes nothing outside ebwatch."""

    def __init__(self, location: BuildLocation, log_reader: LogReader, config: Config, clock: Clock) -> None:
        self.location = location
        self.log_reader = log_reader
        self.secrets = SecretFinder(config)
        self._clock = clock
        self._host = os.uname().nodename
        self._sampler = ProcessSampler(location, config.read_memory)
        self._activity = ActivityReader(self._sampler)
        self._stacks = StackReader(config.read_memory)
        self._resource_reader = ResourceReader(location, config.asks_slurm)
        self._outlook = OutlookLoader(location)
        self._plan_history = PlanHistory(location)
        self._usage = UsageMeter(location)
        self._has_caught_up = False  # the logs were once read to their end
        self._pids: dict[str, tuple[int, ...]] = {}
        self._resources = ResourceState()
        self._failures = FailureMarker()

    def collect(self, options: PollOptions, culprit: int | None) -> Observation:
        """The limits that are read are those of `culprit`, if there is one."""
        with tasks_for(self.location.owner):
            return self._collect(options, culprit)

    def _collect(self, options: PollOptions, culprit: int | None) -> Observation:
        now, wall_time, reader = self._clock.monotonic(), self._clock.wall(), self.log_reader
        is_due = options.samples_processes or not self._has_caught_up or reader.state.missing
        # The processes come first: a log that is read after eb has gone is complete.
        processes = self._sampler.sample(now, options.table) if is_due else self._sampler.last_sample()
        if processes is not None:
            processes = self.secrets.learn(processes)
        alive = processes is not None and processes.alive
        log = reader.read(alive, processes.output_files if processes else (), now)
        is_out_of_date = processes is not None and not alive and not reader.read_after_exit
        if options.cannot_wait and is_out_of_date and log.loading is None:  # it has grown since it was read to its end
            log = replace(log, loading=0.5)
        self._has_caught_up |= log.loading is None or reader.blocked_read is not None
        log = self._failures.mark(log, self._outlook.typical_times)
        self._resources = replace(self._resources, check=None)
        if self._has_caught_up:
            if processes is not None and alive:
                self._read_running_build(processes, log, options, culprit, now, wall_time)
            self._outlook.update(log.session.package)
            if alive or log.verdict is None:
                self._plan_history.update(log)
            if processes is not None:
                self._usage.update(processes, log, now, wall_time)
        ran_here = self.location.root is not None or log.session.host == self._host
        return Observation(
            now=now,
            wall_time=wall_time,
            location=self.location,
            log=log,
            host=self._host,
            machine=this_machine() if ran_here else {},
            failure_groups=self._failures.groups,
            blocked_read=reader.blocked_read,
            read_after_exit=reader.read_after_exit,
            processes=processes,
            pids=self._pids,
            resources=self._resources,
            parameters=self._outlook.parameters,
            typical_times=self._outlook.typical_times,
            usual_seconds=self._plan_history.known.seconds,
            earlier_peaks=self._plan_history.known.peaks,
            usage=self._usage.by_package,
            exposed_variables=self.secrets.exposed_variables if self.location.is_eb else (),
            paused_for=options.paused_for,
            cannot_wait=options.cannot_wait,
        )

    def _read_running_build(
        self,
        processes: ProcessState,
        log: LogState,
        options: PollOptions,
        culprit: int | None,
        now: float,
        wall_time: float,
    ) -> None:
        package = log.session.package
        if processes.is_new:
            self._pids = pids_by_timer(self.location, log, processes)
        every = min(_RESOURCE_SECONDS, options.config.thresholds_for(package.name, package.step).idle / 2)
        with tasks_for(None):  # it opens no file of the build, and runs squeue
            self._resources = self._resource_reader.read(
                processes, package, options.table, culprit, now, wall_time, check_every=every
            )

    def add_details(self, observation: Observation, request: DetailRequest, table: ProcessTable) -> Observation:
        """Every request gets an answer, if only an empty one, so that the judge does not ask again."""
        with tasks_for(self.location.owner):
            return self._add_details(observation, request, table)

    def _add_details(self, observation: Observation, request: DetailRequest, table: ProcessTable) -> Observation:
        if request.silences:
            silences = {key: self._activity.silence_so_far(observation, key) for key in request.silences}
            observation = replace(observation, silences=silences)
        if request.activity:
            samples = {key: self._activity.read(observation, key, key in request.with_past) for key in request.activity}
            observation = replace(observation, activity=samples)
        if request.stall_facts is not None:
            from ebwatch.monitor.stall_facts import collect_stall_facts  # see `stall_modules`

            with tasks_for(None):  # it reads /proc, also of whoever holds a lock
                facts = collect_stall_facts(
                    observation, request.stall_facts, self._sampler, self._resource_reader, table
                )
            observation = replace(observation, stall_facts=facts)
        if request.stacks is not None:
            observation = replace(observation, stacks=self._stacks.read(observation, request.stacks))
        if request.exit_traces:
            task = Task(lambda: read_exit_traces(self.location, observation.log)).start("read-exit-traces")
            traces = task.result() if task.wait(_TRACES_SECONDS) else ExitTraces()
            observation = replace(observation, exit_traces=traces)
        if request.abandonment:
            abandoned = is_abandoned(self.location, observation.log.session, self._host)
            observation = replace(observation, is_abandoned=abandoned)
        if request.typical_times:
            observation = replace(observation, typical_times=self._outlook.load_typical_times())
        return observation

    def withheld_output(self) -> bytes:
        return self.log_reader.withheld_output()
