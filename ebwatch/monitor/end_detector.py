"""How a build ended, when its process has gone or none was ever seen."""

from __future__ import annotations

import signal
from dataclasses import replace

from ebwatch.base.sanitize import safe
from ebwatch.base.units import plural
from ebwatch.follow.compressed import STDIN
from ebwatch.model import Current, Ending, Notice
from ebwatch.monitor.observation import DetailRequest, ExitTraces, Observation, ProcessState
from ebwatch.monitor.verdict import Verdict
from ebwatch.parsers.session import ConsoleEnding, Session

_SETTLE_SECONDS = 3.0  # for a log to show that what looked like its end was not
_GONE = Notice("gone", "It has ended, and nothing that ebwatch saw tells how.")
_UNREAD = "There was no time to read the whole log. `ebwatch status` on it gives the rest."


class EndDetector:
    """Gives an ending only on evidence, and `unknown` for an end that left none."""

    def __init__(self) -> None:
        self._seen_running = False
        self._log_ended_at: float | None = None

    def note_if_running(self, observation: Observation) -> None:
        self._seen_running |= observation.is_alive or observation.location.launched

    def detect(self, observation: Observation, last_current: tuple[Current, ...]) -> Verdict | DetailRequest | None:
        """None while the build goes on."""
        if observation.log.verdict is None:
            self._log_ended_at = None
        elif self._log_ended_at is None:
            self._log_ended_at = observation.now
        has_settled = self._log_ended_at is not None and observation.now - self._log_ended_at >= _SETTLE_SECONDS
        if observation.processes is None:
            verdict = self._by_log_alone(observation, has_settled)
        else:
            verdict = _by_process(observation, observation.processes, has_settled)
        if verdict is None:
            self._seen_running = True
        if not isinstance(verdict, Verdict):
            return verdict
        gone = verdict.state == "unknown"
        return replace(
            verdict,
            gone=gone,
            leftover=not self._seen_running,
            error=_error(verdict, observation),
            current=last_current if verdict.state in ("died", "cancelled", "unknown") else (),
            warnings=(_GONE,) if gone and self._seen_running else (),
            notes=() if observation.log.loading is None else (_UNREAD,),
        )

    def _by_log_alone(self, observation: Observation, has_settled: bool) -> Verdict | DetailRequest | None:
        log = observation.log
        if log.loading is not None:
            return None
        if log.verdict is not None:
            is_final = has_settled or not self._seen_running or log.is_static
            return Verdict(log.verdict, "its log ends so") if is_final else None
        if log.missing:
            return _after_deletion(log.session, own_lock=None)
        if log.is_static and observation.location.log == STDIN:
            return Verdict("unknown", "piped input has no modification time")
        if self._seen_running or observation.location.directory is None:
            return None
        if observation.is_abandoned is None and not observation.is_replayed:
            return DetailRequest(abandonment=True, exit_traces=True)
        return Verdict("died", "no eb on this node has its directory") if observation.is_abandoned else None


def _by_process(observation: Observation, processes: ProcessState, has_settled: bool) -> Verdict | DetailRequest | None:
    log = observation.log
    if processes.alive:  # 5.x outlives its own cancellation for as long as its command runs
        if not (log.verdict == "cancelled" and has_settled and observation.location.is_eb):
            return None
    elif not (observation.read_after_exit or observation.cannot_wait or observation.blocked_read):
        return None
    if observation.exit_traces is None and not observation.is_replayed:
        return DetailRequest(exit_traces=True)
    if processes.alive:
        return Verdict("cancelled", "its log shows a signal")
    traces = observation.exit_traces or ExitTraces()
    in_log = log.verdict
    if not observation.read_after_exit and not log.is_installed_log:
        in_log = traces.end_of_log.verdict if traces.end_of_log else None
    if processes.exit_code is not None:
        verdict = _by_exit_code(processes.exit_code, in_log, log.session, traces.console)
    elif observation.read_after_exit:
        verdict = _by_traces(observation, traces)
    else:
        verdict = _without_the_whole_log(in_log, traces.console, log.is_installed_log)
    return replace(verdict, is_no_build=observation.read_after_exit and _did_nothing(observation, traces))


def _by_exit_code(exit_code: int, in_log: Ending | None, session: Session, console: ConsoleEnding) -> Verdict:
    reason = f"its exit code is {exit_code}, and its log says {in_log}"
    if exit_code == 0:
        # EasyBuild 4 exits with 0 after a failed package when it was asked for a test report.
        return Verdict("failed" if session.failure else "succeeded", reason)
    if console.signalled or in_log == "cancelled":
        return Verdict("cancelled", f"it received a signal; {reason}")
    if in_log == "failed" and not session.failed_without_a_word:
        return Verdict("failed", reason)
    if -exit_code in (signal.SIGINT, signal.SIGTERM):
        return Verdict("cancelled", reason)
    return Verdict("died" if exit_code < 0 else "failed", reason)


def _by_traces(observation: Observation, traces: ExitTraces) -> Verdict:
    log, console, is_eb = observation.log, traces.console, observation.location.is_eb
    if console.signalled:
        return Verdict("cancelled", "its console names a signal")
    if console.crashed:
        return Verdict("failed", "its console shows an exception")
    if console.cleaned_up and (log.missing or log.verdict is None):
        return Verdict("succeeded", "its console says that it cleaned up")
    if log.verdict is not None:
        return Verdict(log.verdict, "it has exited, and its log ends so")
    if log.missing and (is_eb or log.session.seen):
        return _after_deletion(log.session, traces.own_lock)
    if console.error and is_eb:
        return Verdict("failed", "its console shows an error")
    was_at_work = is_eb or log.session.seen or log.findings.running
    return Verdict("died" if was_at_work else "unknown", "it has exited, and its log has no verdict")


def _without_the_whole_log(in_log: Ending | None, console: ConsoleEnding, is_installed: bool) -> Verdict:
    reason = "it has exited, and only the ends of its log and console were read"
    if console.signalled:
        return Verdict("cancelled", reason)
    if console.cleaned_up or is_installed:
        return Verdict("succeeded", reason)
    # A success at the end of what was read may be that of one package among several.
    return Verdict("unknown" if in_log is None or in_log == "succeeded" else in_log, reason)


def _after_deletion(session: Session, own_lock: str | None) -> Verdict:
    """eb deletes its directory on success, but so does Slurm at the time limit, and no new log was installed."""
    package = session.package
    if session.only_submits_jobs:
        return Verdict("succeeded", "it only submitted jobs, and cleaned up")
    if own_lock:
        return Verdict("died", "its log is deleted, and its lock is still there")
    if package.name is None or package.verdict is not None or session.is_partial:
        return Verdict("unknown", "its log is deleted, and it had none to install")
    return Verdict("failed" if package.error else "died", "its log is deleted, and none was installed")


def _did_nothing(observation: Observation, traces: ExitTraces) -> bool:
    """eb cleaned up without having begun an easyconfig, as after a search, and nobody asked for this very eb."""
    log, session, location = observation.log, observation.log.session, observation.location
    had_work = session.packages_begun or session.plan or session.is_partial or session.only_submits_jobs
    if had_work or traces.console_names_a_package or log.verdict == "failed":
        return False
    return location.is_eb and not location.by_pid and log.missing


def _error(verdict: Verdict, observation: Observation) -> str | None:
    log, traces = observation.log, observation.exit_traces or ExitTraces()
    processes = observation.processes or ProcessState()
    logged = log.findings.error if log.loading is None else traces.end_of_log_error
    if verdict.state == "cancelled":
        return logged if log.findings.ended_by_slurm else None
    if verdict.state == "died":
        return _explain_death(observation, processes, traces.own_lock)
    if verdict.state != "failed":
        return None
    if logged and not log.session.failed_without_a_word:
        return logged
    if traces.console.error:
        return safe(traces.console.error)
    if logged or not processes.exit_code:
        return logged
    last_line = f' Its last line was "{traces.last_line}".' if traces.last_line else ""
    return safe(f"It exited with status {processes.exit_code}.{last_line}")


def _explain_death(observation: Observation, processes: ProcessState, own_lock: str | None) -> str:
    sentences = [f"{'eb' if observation.log.session.seen else 'The process'} ended without a verdict."]
    if observation.log.missing:
        sentences.append("Its log was deleted, and no new log was installed.")
    if left_behind := [one for one in processes.below_root if one.state != "Z"]:
        names = ", ".join(process.name for process in left_behind[:5])
        sentences.append(f"It left {plural(len(left_behind), 'process')} running: {names}.")
    if own_lock:
        sentences.append(f"Its lock was not removed; delete {own_lock} before building again.")
    return safe(" ".join(sentences), 1000)
