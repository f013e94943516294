"""The only place that makes a local `Build`."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from dataclasses import replace

from ebwatch.base.sanitize import safe
from ebwatch.base.units import iso_time
from ebwatch.follow.location import BuildLocation
from ebwatch.model import (
    BUG_WARNING,
    Build,
    Current,
    Diagnosis,
    FlakyTest,
    Frame,
    Limit,
    Notice,
    Package,
    Progress,
    Source,
)
from ebwatch.monitor.job_state import job_of
from ebwatch.monitor.observation import Observation, ProcessState
from ebwatch.monitor.response import Response
from ebwatch.monitor.verdict import Verdict
from ebwatch.outlook.rerun import Reruns, hung_in
from ebwatch.outlook.resume import resume_command
from ebwatch.parsers.easybuild_wording import record_time
from ebwatch.parsers.failures import Cause
from ebwatch.parsers.results import Test
from ebwatch.parsers.session import Command, Installation, Session
from ebwatch.system.syscalls import PTRACE_REMEDY

_MOST_REQUESTED = 1000
_LOG_ALONE = Diagnosis(
    "unknown",
    None,
    "This is judged from the log alone: it has stopped growing, and no process of the build can be seen.",
    (),
    ("Run ebwatch on the build's node, as its user, to learn whether it hangs and why.",),
)


def make_build(observation: Observation, verdict: Verdict, response: Response) -> Build:
    location, log, outlook = observation.location, observation.log, verdict.outlook
    session, findings, package = log.session, log.findings, log.session.package
    processes = observation.processes or ProcessState()
    easyconfig, step = _package_and_step(observation, verdict)
    is_unread = verdict.ended and log.loading is not None
    has_result = verdict.state in ("succeeded", "failed")
    commands = () if has_result else reversed(log.commands)
    command = next((_command_line(one.text) for one in commands if one.text), None)

    test_frame = response.stacks[0].test_frame if response.stacks else None
    current = verdict.current
    if test_frame is not None and _was_stuck(verdict):
        current = _with_test_of(test_frame, current, verdict.silent_for)
    reruns = Reruns(findings, session, log.commands)
    diagnosis = _diagnosis(observation, verdict)
    stalls = (diagnosis, *(one.diagnosis for one in verdict.stalls[1:])) if diagnosis else ()
    hung = [hung_in(one, current) if verdict.state == "stalled" else None for one in stalls]
    stalls = tuple(map(reruns.advise_on_stall, stalls, hung))
    diagnosis = stalls[0] if stalls else None
    groups = observation.failure_groups
    if verdict.state != "succeeded":  # or else eb has removed the directories that a rerun needs
        groups = reruns.advise_on_failures(groups)

    output = verdict.task.output if verdict.task else log.output
    problems = [None if verdict.ended else response.stack_problem, None if has_result else response.evidence_problem]
    elapsed, steps = outlook.elapsed, outlook.steps
    if verdict.state == "failed" and easyconfig != package.name:
        blamed = next((one for one in verdict.packages if one.name == easyconfig), Package(""))
        elapsed, steps = blamed.seconds, blamed.steps
    is_cut_short = verdict.state in ("failed", "cancelled", "died")
    build = Build(
        id=location.id,
        host=observation.build_host,
        pid=location.root.pid if location.root else None,
        user=processes.user,
        path=safe(location.directory or location.log or "") or None,
        easybuild=session.version and safe(session.version),
        machine=_machine(session.machine, observation.machine),
        job=job_of(observation, verdict),
        easyconfig=easyconfig and safe(easyconfig),
        step=step,
        command=command,
        elapsed=None if is_unread else elapsed,
        steps=steps,
        progress=findings.progress,
        easyconfigs=_easyconfigs_begun(session, verdict.packages),
        packages=verdict.packages,
        requested=_requested(observation),
        keeps_going=session.keeps_going,
        run_seconds=None if is_unread else outlook.run_seconds,
        run_estimate=verdict.run_estimate,
        ended_at=iso_time(_end_time(observation, verdict)) if verdict.ended else None,
        resume=resume_command(session, log.start_directory) if is_cut_short else None,
        extensions=package.extensions,
        running_extensions=tuple(map(safe, package.running_extensions)),
        current=current,
        estimate=outlook.estimate,
        output=tuple(map(_line, output.lines)),
        recovered_lines=output.recovered_lines,
        output_bytes=_output_bytes(observation, verdict),
        state=verdict.state,
        silent_for=verdict.silent_for,
        stall_after=verdict.stall_after,
        activity=verdict.activity,
        diagnosis=diagnosis,
        stalls=stalls,
        stacks=() if verdict.ended else response.stacks,
        processes=processes.listed,
        limits=_limits(observation, diagnosis),
        warnings=(*verdict.warnings, *response.warnings),
        evidence=None if has_result else response.evidence,
        tests=replace(findings.tests, partial=True) if is_unread else findings.tests,
        suites=outlook.suites,
        failed_suites=findings.failed_suites,
        retry_seconds=findings.retry_seconds,
        failures=tuple(one.failure for one in findings.failures),
        failure_groups=groups,
        flaky_tests=_flaky_tests(findings.flaky),
        error=verdict.error,
        advice=verdict.advice,
        allowance=outlook.allowance,
        reruns=reruns.all([one for one in hung if one]),
        sources=() if verdict.ended else tuple(_sources(observation, response)),
        notes=(*log.notes, *verdict.notes, *filter(None, problems)),
        loading=log.loading if verdict.is_loading else None,
        log_only=observation.processes is None,
        leftover=verdict.leftover,
        gone=verdict.gone,
    )
    return _with_failure(build, observation) if verdict.state == "failed" else build


def _with_failure(build: Build, observation: Observation) -> Build:
    log = observation.log
    cause, package = log.findings.cause, log.session.failed_package or Installation()
    if cause is None or cause.text != build.error:
        cause = Cause("")
    command = package.failed_command or Command("")
    directory, name = os.path.split(command.output_file or "")
    path = cause.file or log.path
    if log.missing and package.log:
        path = package.log
    return replace(
        build,
        excerpt=cause.excerpt,
        error_is_guess=cause.is_guess,
        failed_extension=package.failed_extension and safe(package.failed_extension),
        failed_command=_command_line(command.text) or None,
        command_script=safe(os.path.join(directory, "cmd.sh")) if name == "out.txt" else None,
        log=path and safe(path),
    )


def unread_build(location: BuildLocation) -> Build:
    return Build(location.id, loading=0.0)


def as_leftover(build: Build) -> Build:
    return replace(build, leftover=True)


def after_bug(build: Build, error: Exception, recurs: bool, has_exited: bool) -> Build:
    """The last Build, for a poll that raised."""
    cause = safe(f"{type(error).__name__}: {error}", 300)
    build = replace(build, loading=None, notes=(f"A bug in ebwatch kept this from being updated: {cause}",))
    if not recurs or build.ended:
        return build
    text = f"A bug in ebwatch keeps it from watching this build ({cause}). Look at its log yourself."
    warnings = (*(one for one in build.warnings if one.key != BUG_WARNING), Notice(BUG_WARNING, text))
    return replace(build, state="unknown", gone=has_exited, silent_for=None, diagnosis=None, warnings=warnings)


def _was_stuck(verdict: Verdict) -> bool:
    return verdict.stall is not None or verdict.state in ("died", "cancelled")


def _package_and_step(observation: Observation, verdict: Verdict) -> tuple[str | None, str | None]:
    log, session = observation.log, observation.log.session
    if verdict.ended and log.loading is not None:  # where the reading stopped is not where the build did
        end = observation.exit_traces.end_of_log if observation.exit_traces else None
        if end is not None and end.package.name:
            return end.package.name, end.package.step
        is_only_package = log.is_installed_log or len(session.plan) <= 1
        return (session.package.name if is_only_package else None), (end.package.step if end else None)
    # The last package is not to blame for an earlier one, nor for an error that came after its success.
    if verdict.state == "failed" and session.failed_package is not None:
        return session.failed_package.name, session.failed_package.step
    if verdict.state == "failed" and (session.package.verdict == "succeeded" or session.package.name is None):
        return next((one.name for one in verdict.packages if one.state == "failed"), None), None
    return session.package.name, session.package.step


def _easyconfigs_begun(session: Session, packages: tuple[Package, ...]) -> Progress | None:
    to_build = sum(one.state != "skipped" for one in packages)
    if max(to_build, session.packages_begun) <= 1:
        return None
    is_known = bool(session.plan) or to_build > session.packages_begun
    return Progress(session.packages_begun, max(to_build, session.packages_begun) if is_known else None, "easyconfigs")


def _requested(observation: Observation) -> tuple[str, ...]:
    session = observation.log.session
    paths = [session.option("easystack") or ""] if session.option("easystack") else session.run.arguments
    names = [os.path.basename(path.rstrip("/")) for path in paths or observation.location.easyconfigs]
    if pull_request := session.option("from-pr"):
        names.append(f"pull request {pull_request}")
    return _safe_names(tuple(names[:_MOST_REQUESTED]))


@functools.lru_cache(maxsize=64)
def _safe_names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(safe, names))


@functools.lru_cache(maxsize=64)
def _flaky_tests(tests: tuple[Test, ...]) -> tuple[FlakyTest, ...]:
    return tuple(FlakyTest(*(part and safe(part, 300) for part in test)) for test in dict.fromkeys(tests))


def _end_time(observation: Observation, verdict: Verdict) -> float | None:
    log = observation.log
    if observation.has_exited and not verdict.leftover:
        return observation.wall_time
    return (record_time(log.session.last_time) if log.verdict else None) or log.modified


def _diagnosis(observation: Observation, verdict: Verdict) -> Diagnosis | None:
    if verdict.state == "stalled" and observation.processes is None:
        return _LOG_ALONE
    return verdict.stall.diagnosis if verdict.stall else None


def _with_test_of(frame: Frame, current: tuple[Current, ...], silent_for: float | None) -> tuple[Current, ...]:
    """A stack names the test where the output does not."""
    if current and current[0].exact and current[0].test:
        return current
    file = (frame.file or "").rpartition("/")[2].removesuffix(".py")
    suites = [one.suite for one in current if one.exact and one.suite]
    suite = next((name for name in suites if name.rpartition("/")[2] == file), suites[0] if suites else file)
    named = Current(suite, frame.function, "stack", True, running_for=silent_for)
    return (named, *(one for one in current if one.exact and one.suite != suite))


def _limits(observation: Observation, diagnosis: Diagnosis | None) -> dict[str, Limit]:
    """A culprit that was found just now is not yet the process whose limits each poll reads."""
    if observation.stall_facts is None or diagnosis is None:
        return observation.resources.limits
    return observation.stall_facts.limits.get(diagnosis.pid or 0) or observation.resources.limits


def _output_bytes(observation: Observation, verdict: Verdict) -> int:
    if verdict.ended or verdict.is_loading:
        return 0
    processes, log = observation.processes, observation.log
    return processes.output_bytes if processes and processes.output_bytes and not log.text_is_live else log.output_bytes


def _machine(logged: dict[str, str], this_machine: dict[str, str]) -> dict[str, str]:
    system = " ".join(filter(None, map(logged.get, ("os_name", "os_version"))))
    facts = {"os": system, "cpu": logged.get("cpu_model"), "python": logged.get("python_version"), **this_machine}
    return {name: _line(text) for name, text in facts.items() if text}


def _sources(observation: Observation, response: Response) -> Iterator[Source]:
    log, processes = observation.log, observation.processes
    yield from (Source(name, True) for name in ("log", "command-log", "suite-log") if name in log.used)
    if processes is None:
        yield Source(
            "processes", False, "No process of this build can be seen.", "Run ebwatch on its node, as its user."
        )
        return
    yield Source("processes", True)
    if observation.location.is_eb:
        if processes.sees_output_flow:
            yield Source("pulse", True)
        else:
            remedy = processes.access_remedy or "Run ebwatch as its user."
            yield Source("pulse", False, "eb's counters cannot be read.", remedy)
        if processes.may_trace is None:
            yield Source("memory", False, "Reading eb's memory is turned off.", "Set read_memory to true.")
        elif not processes.may_trace:
            yield Source(
                "memory", False, "There is no ptrace permission for eb.", processes.access_remedy or PTRACE_REMEDY
            )
        elif "memory" in log.used:
            yield Source("memory", True)
    if response.stacks:
        yield Source("stack", True)
    elif response.stack_problem:
        yield Source("stack", False, response.stack_problem)


@functools.lru_cache(maxsize=64)
def _command_line(text: str) -> str:
    """With room for the variables that EasyBuild puts before the program."""
    return safe(text.strip(), 2000)


def _line(line: str) -> str:
    return _safe_short_line(line) if len(line) <= _SHORT_LINE else _safe_long_line(line[:3000])


# Each poll shows the last hundred lines of every build again, and most of them are short.
_SHORT_LINE = 160
_safe_short_line = functools.lru_cache(maxsize=6000)(safe)
_safe_long_line = functools.lru_cache(maxsize=512)(safe)
