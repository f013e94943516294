"""How a build ended, when its process has gone or none was ever seen."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from dataclasses import replace

from ebwatch.base.background import BackgroundCall
from ebwatch.base.sanitize import safe
from ebwatch.base.units import plural
from ebwatch.follow.compressed import STDIN
from ebwatch.follow.exit_traces import ExitTraces, is_abandoned, read_exit_traces
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.model import Build, Current, Notice
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.parsers.session import ConsoleEnding, Session
from ebwatch.samples import ProcessSample

_SETTLE_SECONDS = 3.0  # for a log to show that what looked like its end was not
_TRACES_SECONDS = 2.0


class EndDetector:
    def __init__(self, location: BuildLocation, vitals: ProcessSampler | None, host: str) -> None:
        self._location, self._vitals, self._host = location, vitals, host
        self.seen_running = location.launched
        self.dismissed = False  # it turned out to be no build
        self._first_marks: int | None = None
        self._verdict_since: float | None = None
        self._traces = ExitTraces()

    def ending(self, log_state: LogState, now: float, read_after_exit: bool, cannot_wait: bool) -> str | None:
        """The final state, or None while the build goes on."""
        location, vitals, verdict = self._location, self._vitals, log_state.verdict
        self._verdict_since = None if verdict is None else self._verdict_since or now
        settled = self._verdict_since is not None and now - self._verdict_since >= _SETTLE_SECONDS
        if vitals is None:
            return self._by_log_alone(log_state, settled)
        if vitals.alive:  # 5.x outlives its own cancellation for as long as its command runs
            return "cancelled" if verdict == "cancelled" and settled and location.is_eb else None
        if not read_after_exit and not cannot_wait:
            return None
        self._read_traces(log_state)
        if not read_after_exit:
            return _without_the_whole_log(log_state, vitals.exit_code, self._traces)
        self.dismissed = _did_nothing(location, log_state, self._traces)
        return _after_exit(location, log_state, vitals.exit_code, self._traces)

    def _read_traces(self, log_state: LogState) -> None:
        call: BackgroundCall[ExitTraces] = BackgroundCall("read-exit-traces")
        self._traces = call.run(lambda: read_exit_traces(self._location, log_state), _TRACES_SECONDS) or ExitTraces()

    def _by_log_alone(self, log_state: LogState, settled: bool) -> str | None:
        if log_state.loading is not None:
            return None
        if log_state.verdict is not None:
            return log_state.verdict if settled or not self.seen_running or log_state.is_static else None
        if log_state.missing:
            return _after_deletion(log_state.session, own_lock=None)
        if log_state.is_static and self._location.log == STDIN:  # piped input has no modification time
            return "unknown"
        if self._first_marks is None:
            self._first_marks = log_state.progress_count
        untouched = log_state.progress_count == self._first_marks and not self.seen_running
        if untouched and is_abandoned(self._location, log_state.session, self._host):
            self._read_traces(log_state)
            return "died"
        return None

    def conclude(self, build: Build, state: str, log_state: LogState, last_current: tuple[Current, ...]) -> Build:
        untold = state == "unknown" and self.seen_running
        interrupted = state in ("died", "cancelled", "unknown")
        if log_state.loading is not None:
            build = _as_far_as_known(build, log_state, self._traces)
        elif state == "failed":
            build = _with_failed_package(build, log_state.session)
        return replace(
            build,
            state=state,
            gone=state == "unknown",
            error=self._error(state, log_state),
            command=build.command if interrupted else None,
            current=(last_current or log_state.current) if interrupted else (),
            leftover=not self.seen_running,
            warnings=(Notice("gone", "It has ended, and nothing that ebwatch saw tells how."),) if untold else (),
        )

    def _error(self, state: str, log_state: LogState) -> str | None:
        vitals, traces, session = self._vitals, self._traces, log_state.session
        logged = log_state.findings.error if log_state.loading is None else traces.end_of_log_error
        if state == "cancelled":
            return logged if "CANCELLED" in (logged or "") else None  # only Slurm's own line explains that
        if state == "died":
            left_behind = [one for one in vitals.below_root if one.state != "Z"] if vitals else []
            return _explain_death(log_state, left_behind, traces.own_lock)
        if state != "failed":
            return None
        if logged and not session.failed_without_a_word:
            return logged
        if traces.console.error:
            return safe(traces.console.error)
        if logged or vitals is None or not vitals.exit_code:
            return logged
        last_words = f' Its last line was "{traces.last_line}".' if traces.last_line else ""
        return safe(f"It exited with status {vitals.exit_code}.{last_words}")


def _after_exit(location: BuildLocation, log_state: LogState, exit_code: int | None, traces: ExitTraces) -> str:
    """`exit_code` is known if it was seen as a zombie. `unknown` is for an end that left no trace."""
    session, console = log_state.session, traces.console
    if exit_code is not None:
        return _by_exit_code(exit_code, log_state.verdict, session, console)
    if console.signalled:
        return "cancelled"
    if console.crashed:
        return "failed"
    if console.cleaned_up and log_state.missing:
        return "succeeded"
    if log_state.verdict is not None:
        return log_state.verdict
    if log_state.missing and (location.is_eb or session.seen):
        return _after_deletion(session, traces.own_lock)
    if location.is_eb and console.cleaned_up:
        return "succeeded"
    if location.is_eb and console.error:
        return "failed"
    return "died" if location.is_eb or session.seen or log_state.findings.running else "unknown"


def _by_exit_code(exit_code: int, verdict: str | None, session: Session, console: ConsoleEnding) -> str:
    if exit_code == 0:
        # EasyBuild 4 exits with 0 after a failed package when it was asked for a test report.
        return "failed" if session.failure else "succeeded"
    if console.signalled or verdict == "cancelled":
        return "cancelled"
    if verdict == "failed" and not session.failed_without_a_word:
        return "failed"
    if -exit_code in (signal.SIGINT, signal.SIGTERM):
        return "cancelled"
    return "died" if exit_code < 0 else "failed"


def _without_the_whole_log(log_state: LogState, exit_code: int | None, traces: ExitTraces) -> str:
    """The log is too long for the time that is left, or reading it does not return."""
    verdict = traces.end_of_log.verdict if traces.end_of_log else None
    if exit_code is not None:
        return _by_exit_code(exit_code, verdict, log_state.session, traces.console)
    if traces.console.signalled:
        return "cancelled"
    if traces.console.cleaned_up or log_state.is_installed_log:
        return "succeeded"
    return verdict if verdict in ("failed", "cancelled") else "unknown"


def _with_failed_package(build: Build, session: Session) -> Build:
    """The last package is not to blame for an earlier one, nor for an error that came after its success."""
    if session.failed_package is not None:
        name = session.failed_package.name
        return replace(build, easyconfig=name and safe(name), step=session.failed_package.step)
    if session.package.verdict == "succeeded":
        return replace(build, easyconfig=None, step=None)
    return build


def _as_far_as_known(build: Build, log_state: LogState, traces: ExitTraces) -> Build:
    """Where the reading stopped is not where the build did."""
    end = traces.end_of_log or Session()
    is_only_package = log_state.is_installed_log or len(log_state.session.plan) <= 1
    return replace(
        build,
        easyconfig=safe(end.package.name) if end.package.name else build.easyconfig if is_only_package else None,
        step=end.package.step,
        elapsed=None,
        tests=replace(build.tests, partial=True),
        notes=(*build.notes, "There was no time to read the whole log. `ebwatch status` on it gives the rest."),
    )


def _after_deletion(session: Session, own_lock: str | None) -> str:
    """eb deletes its directory on success, but so does Slurm at the time limit, and no new log was installed."""
    package = session.package
    if session.only_submits_jobs:
        return "succeeded"
    if own_lock:
        return "died"
    would_install_a_log = package.name is not None and package.verdict is None and not session.is_partial
    if not would_install_a_log:
        return "unknown"
    return "failed" if package.error else "died"


def _did_nothing(location: BuildLocation, log_state: LogState, traces: ExitTraces) -> bool:
    """eb cleaned up without having begun an easyconfig, as after a search, and nobody asked for this very eb."""
    session = log_state.session
    had_work = session.packages_begun or session.plan or session.is_partial or session.only_submits_jobs
    if had_work or traces.console_names_a_package or log_state.verdict == "failed":
        return False
    return location.is_eb and not location.by_pid and log_state.missing


def _explain_death(log_state: LogState, left_behind: Sequence[ProcessSample], own_lock: str | None) -> str:
    parts = [f"{'eb' if log_state.session.seen else 'The process'} ended without a verdict."]
    if log_state.missing:
        parts.append("Its log was deleted, and no new log was installed.")
    if left_behind:
        names = ", ".join(process.name for process in left_behind[:5])
        parts.append(f"It left {plural(len(left_behind), 'process')} running: {names}.")
    if own_lock:
        parts.append(f"Its lock was not removed; delete {own_lock} before building again.")
    return safe(" ".join(parts), 1000)
