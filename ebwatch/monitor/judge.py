"""Say what state a build is in. Nothing here reads the machine or a clock: all comes in with the observation."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.base.sanitize import safe
from ebwatch.base.units import duration
from ebwatch.config.load import Config
from ebwatch.model import Current, HungTest, Notice, State, Tests
from ebwatch.monitor.diagnoser import Diagnoser
from ebwatch.monitor.end_detector import EndDetector
from ebwatch.monitor.kill_policy import KillPolicy
from ebwatch.monitor.observation import DetailRequest, Observation, ProcessState
from ebwatch.monitor.running_tests import RunningTests
from ebwatch.monitor.stall_timers import StallTimer, StallTimers
from ebwatch.monitor.verdict import Stall, Verdict
from ebwatch.monitor.warning_list import SUSPENDED, WarningList
from ebwatch.outlook.forecast import Loss, forecast
from ebwatch.outlook.packages import RunFacts, list_packages, run_estimate
from ebwatch.outlook.summary import Outlook, make_outlook
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.rules import Rules
from ebwatch.render.advice import END_PROCESS, END_TEST
from ebwatch.stall.stall_clock import Thresholds

# How long a stalled build must move before that counts as a recovery, and how long if it also shows an error.
_RECOVERY_SECONDS, _DYING_SECONDS = 1.0, 10.0


class Judge:
    """Turns the observations of one build, in order, into verdicts."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._timers = StallTimers()
        self._end_detector = EndDetector()
        self._diagnoser = Diagnoser()
        self.kill_policy = KillPolicy(self._timers, self._diagnoser)
        self._running_tests = RunningTests()
        self._warnings = WarningList()
        self._judged_at: float | None = None
        self._last_state: State = "unknown"
        self._last_current: tuple[Current, ...] = ()
        self._moving_since: float | None = None  # after a stall
        self._suspended_since: float | None = None
        self._first_size: int | None = None

    def judge(self, observation: Observation, config: Config) -> Verdict | DetailRequest:
        """After a DetailRequest, call it again with the same observation and those details."""
        log, package = observation.log, observation.log.session.package
        self._leave_out_pauses(observation)
        self._end_detector.note_if_running(observation)
        if (waiting := self._wait_for_the_log(observation)) is not None:
            return waiting
        thresholds = config.thresholds_for(package.name and safe(package.name), package.step)
        if request := self._timers.update(observation, thresholds):
            return request

        verdict = self._end_detector.detect(observation, self._last_current or log.current)
        if verdict is None:
            if package.name and observation.typical_times is None and not observation.is_replayed:
                return DetailRequest(typical_times=True)
            verdict = self._judge_unended(observation, thresholds, config)
        if isinstance(verdict, DetailRequest) or verdict.keeps_last_build:
            return verdict
        self._last_state, self._last_current = verdict.state, verdict.current
        return self._complete(verdict, observation)

    def _leave_out_pauses(self, observation: Observation) -> None:
        """Time in which the build could not run, or could not be watched, does not count against it."""
        earlier, self._judged_at = self._judged_at, observation.now
        if earlier is None or earlier == observation.now:
            return
        is_suspended = observation.processes is not None and observation.processes.is_suspended
        self._timers.pause(observation.now - earlier if is_suspended else observation.paused_for)

    def _wait_for_the_log(self, observation: Observation) -> Verdict | None:
        log = observation.log
        if log.loading is None or observation.blocked_read or (observation.cannot_wait and observation.has_exited):
            return None
        if not self._timers.started:
            outlook = make_outlook(log.session, log.findings, _log_age(observation))
            reason = "its logs are still being read"
            return Verdict("unknown", reason, is_loading=True, is_undecided=True, current=log.current, outlook=outlook)
        if observation.has_exited or log.is_installed_log:
            reason = "it has ended, and the steps that are being read are long past"
            return Verdict(self._last_state, reason, keeps_last_build=True, is_undecided=True)
        return None

    def _judge_unended(
        self, observation: Observation, thresholds: Thresholds, config: Config
    ) -> Verdict | DetailRequest:
        timer = self._timers.worst(observation.now)
        verdict = self._cannot_judge(observation) or self._by_timer(observation, timer, thresholds)
        if self._may_be_dying(observation, verdict.state):
            return Verdict("stalled", "it moves, but may only be ending", keeps_last_build=True, is_undecided=True)
        processes, kill_after = observation.processes, config.kill_stalled_after
        stalled = self._timers.stalled(observation.now) if verdict.state == "stalled" and processes else []
        stalls = self._diagnoser.diagnose(observation, stalled, thresholds, kill_after)
        if isinstance(stalls, DetailRequest):
            return stalls
        awaits_stacks = len(stalls) < len(stalled) and observation.is_alive and not observation.is_replayed
        if awaits_stacks and not stalls:
            reason = "it is stalled, and its stacks are being taken"
            return Verdict(self._last_state, reason, keeps_last_build=True, is_undecided=True, awaits_stacks=True)
        decision = self.kill_policy.decide(observation, stalls, thresholds, kill_after)
        if isinstance(decision, DetailRequest):
            return decision
        needs_samples = any(one.clock.undecided(observation.now, thresholds) for one in self._timers.all)
        return replace(
            verdict,
            stalls=stalls,
            awaits_stacks=awaits_stacks,
            kill=decision.kill,
            warnings=(*verdict.warnings, *decision.warnings),
            is_undecided=processes is not None and (needs_samples or not processes.alive),
            stall_after=thresholds.idle,
            task=timer.task,
            current=self._running_tests.update(observation, self._timers),
        )

    def _cannot_judge(self, observation: Observation) -> Verdict | None:
        log, processes, is_eb = observation.log, observation.processes, observation.location.is_eb
        unseen = "None of its output can be seen, so its progress is not judged."
        if processes is None and not log.modified:
            return Verdict("unknown", "no log and no process can be seen", notes=(unseen,))
        if processes is not None and processes.access_remedy and not (is_eb and log.session.seen):
            return Verdict("unknown", "its files are refused", notes=(f"{unseen} {processes.access_remedy}",))
        if processes is None and self._is_no_log(observation):
            note = "No known format was found in this file. Give a build's log, or its eb-* directory."
            return Verdict("unknown", "the file is in no known format and does not grow", notes=(note,))
        if observation.blocked_read and not (processes and is_eb):  # only eb's output can be seen to flow without it
            self._timers.pause(self._timers.worst(observation.now).clock.silent_for(observation.now))
            return Verdict("unknown", "reading its log does not return")
        return None

    def _is_no_log(self, observation: Observation) -> bool:
        """A file that grows is someone's log, in whatever format."""
        log = observation.log
        if self._first_size is None:
            self._first_size = log.output_bytes
        is_known = log.session.seen or log.findings.recognised or observation.location.directory is not None
        return not is_known and 0 < log.output_bytes == self._first_size

    def _by_timer(self, observation: Observation, timer: StallTimer, thresholds: Thresholds) -> Verdict:
        now, processes = observation.now, observation.processes or ProcessState()
        silent_for, activity = timer.clock.silent_for(now), timer.clock.activity
        kind = activity.kind(thresholds.idle) if activity and activity.established else None
        reason = f"no progress for {silent_for:.0f} s with activity {kind}; the thresholds are {tuple(thresholds)}"
        verdict = Verdict(timer.state, reason, silent_for=silent_for, activity=kind)
        if processes.is_suspended:
            self._suspended_since = self._suspended_since or now
            warnings = (SUSPENDED,) if now - self._suspended_since >= thresholds.idle else ()
            return replace(verdict, state="quiet", reason="it is suspended", activity="suspended", warnings=warnings)
        self._suspended_since = None
        if processes.access_remedy:
            # Silence proves nothing here, but that none of its threads has woken does.
            state = "quiet" if timer.state == "stalled" and kind != "idle" else timer.state
            note = f"The output of its running command cannot be seen. {processes.access_remedy}"
            return replace(verdict, state=state, notes=(note,))
        if kind == "working" and silent_for >= thresholds.busy and timer.state != "stalled":
            text = f"No visible progress for {duration(silent_for)}, but it still starts processes or writes files."
            package = observation.log.session.package
            key = f"working {package.name and safe(package.name)} {package.step}"
            return replace(verdict, warnings=(Notice(key, text),))
        return verdict

    def _may_be_dying(self, observation: Observation, state: State) -> bool:
        """A stalled build that is killed moves once more, which is no recovery."""
        if observation.processes is None or self._last_state != "stalled" or state == "stalled":
            self._moving_since = None
            return False
        self._moving_since = self._moving_since or observation.now
        log = observation.log
        is_failing = log.session.package.error or log.verdict not in (None, "succeeded") or observation.has_exited
        return observation.now - self._moving_since < (_DYING_SECONDS if is_failing else _RECOVERY_SECONDS)

    def _complete(self, verdict: Verdict, observation: Observation) -> Verdict:
        log = observation.log
        outlook = make_outlook(
            log.session,
            log.findings,
            0.0 if verdict.leftover else _log_age(observation),
            observation.parameters,
            observation.typical_times,
            makes_progress=verdict.state in ("running", "quiet"),
        )
        advice = self._advice(verdict.error, log.findings)
        packages = list_packages(log.session, _run_facts(observation, verdict, outlook))
        verdict = replace(
            verdict,
            outlook=outlook,
            current=_stuck_suite_first(verdict),
            stalls=tuple(_with_hung_test(stall, observation, outlook) for stall in verdict.stalls),
            packages=packages,
            run_estimate=run_estimate(packages, outlook.estimate) if verdict.state in ("running", "quiet") else None,
            advice=(advice,) if advice else (),
        )
        return replace(verdict, warnings=self._warnings.update(observation, verdict))

    def _advice(self, error: str | None, findings: Findings) -> str | None:
        """The advice for failed tests is given with their group, and not here."""
        if error is None or findings.failures:
            return None
        cause = findings.cause
        if cause is not None and cause.text == error and (cause.advice or cause.is_guess):
            return cause.advice
        found = self._rules.match_command(error)
        return found.rule.advice if found else None


def _stuck_suite_first(verdict: Verdict) -> tuple[Current, ...]:
    """Parallel suites that print into one stream share a timer, so only the diagnosis says which is meant."""
    suite = verdict.stall.test.suite if verdict.stall and verdict.stall.test else None
    return tuple(sorted(verdict.current, key=lambda one: one.suite != suite)) if suite else verdict.current


def _with_hung_test(stall: Stall, observation: Observation, outlook: Outlook) -> Stall:
    stuck, session = stall.test, observation.log.session
    if stuck is None or not (session.package.step == "test" or stuck.suite or stall.test_name):
        return stall
    suite = stuck.suite or (stall.logged_test.suite if stall.logged_test else None)
    spared = stuck.with_host[0].pid if stuck.with_host else None
    so_far = next((one.tests for one in outlook.suites if one.name == suite and one.state != "failed"), Tests())
    loss = Loss(spared is not None, stall.diagnosis.pid in stall.facts.per_backend, so_far)
    can_pass, text = forecast(loss, outlook.allowance, session, observation.parameters)
    hung = HungTest(suite, stall.test_name, tuple(one.pid for one in stuck.processes), spared, can_pass, text)
    advice = stall.diagnosis.advice
    if len(hung.pids) > 1:
        advice = tuple(END_TEST if one == END_PROCESS else one for one in advice)
    return replace(stall, diagnosis=replace(stall.diagnosis, hung_test=hung, advice=advice))


def _run_facts(observation: Observation, verdict: Verdict, outlook: Outlook) -> RunFacts:
    log, job = observation.log, observation.resources.job
    ending = verdict.state if verdict.ended else None
    if ending not in (None, "succeeded") and log.loading is not None:  # where the reading stopped says nothing
        ending = "unknown"
    return RunFacts(
        ending=ending,
        error=verdict.error,
        seconds=outlook.elapsed,
        steps=outlook.steps,
        host=observation.build_host,
        job=job.id if job else None,
        log=log.path if log.is_installed_log or not log.missing else None,
        easystack_entries=log.easystack_entries,
        usual_seconds=observation.usual_seconds,
        usage=observation.usage,
    )


def _log_age(observation: Observation) -> float:
    """The time since the log's last record, for as long as the build goes on."""
    log = observation.log
    return max(0.0, observation.wall_time - log.log_modified) if log.log_modified and log.verdict is None else 0.0
