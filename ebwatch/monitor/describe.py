"""The part of a Build that follows from its logs and output alone."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator

from ebwatch.base.sanitize import safe
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState, Output
from ebwatch.model import Build, FailureGroup, Progress, Source, Step
from ebwatch.parsers.easybuild import record_time
from ebwatch.system.capabilities import PTRACE_REMEDY
from ebwatch.system.machine import this_machine


def describe(
    location: BuildLocation, log_state: LogState, groups: tuple[FailureGroup, ...], host: str | None, wall: float
) -> Build:
    session, findings, package = log_state.session, log_state.findings, log_state.session.package
    last_record = record_time(session.last_time)
    # Only differences between records are used, since the log's time zone may not be ours.
    since_record = max(0.0, wall - (log_state.log_modified or wall)) if log_state.verdict is None else 0.0
    now = None if last_record is None else last_record + since_record
    total = max(len(session.plan), session.packages_begun)
    return Build(
        id=location.id,
        host=safe(session.host) if session.host and location.root is None else host,
        pid=location.root.pid if location.root else None,
        easyconfig=package.name and safe(package.name),
        step=package.step,
        command=next((_line(command.text.strip()) for command in reversed(log_state.commands) if command.text), None),
        progress=findings.progress,
        tests=findings.tests,
        failed_suites=findings.failed_suites,
        failures=tuple(one.failure for one in findings.failures),
        path=safe(location.directory or location.log or "") or None,
        easybuild=session.version and safe(session.version),
        elapsed=None if now is None or package.started is None else max(0.0, now - package.started),
        steps=tuple(
            Step(step.name, now - step.started if step.seconds is None and now and step.started else step.seconds)
            for step in package.steps
        ),
        easyconfigs=Progress(session.packages_begun, len(session.plan) or None, "easyconfigs") if total > 1 else None,
        extensions=package.extensions,
        running_extensions=tuple(map(safe, package.running_extensions)),
        suites=findings.suites,
        failure_groups=groups,
        notes=log_state.notes,
        machine=_machine(session.machine, is_here=location.root is not None or session.host == os.uname().nodename),
    )


def _machine(logged: dict[str, str], is_here: bool) -> dict[str, str]:
    system = " ".join(filter(None, map(logged.get, ("os_name", "os_version"))))
    facts = {"os": system, "cpu": logged.get("cpu_model"), "python": logged.get("python_version")}
    return {name: _line(text) for name, text in {**facts, **(this_machine() if is_here else {})}.items() if text}


def output_lines(output: Output) -> tuple[str, ...]:
    return tuple(map(_line, output.lines))


@functools.lru_cache(maxsize=512)
def _cached_line(line: str) -> str:
    return safe(line)


def _line(line: str) -> str:
    return _cached_line(line[:3000])


def sources(
    location: BuildLocation,
    log_state: LogState,
    pulse: bool,
    may_trace: bool,
    read_memory: bool,
    refusal_remedy: str | None,
) -> Iterator[Source]:
    for name in ("log", "command-log", "suite-log"):
        if name in log_state.used:
            yield Source(name, True)
    if location.root is None:
        yield Source(
            "processes", False, "No process of this build can be seen.", "Run ebwatch on its node, as its user."
        )
        return
    yield Source("processes", True)
    if not location.is_eb:
        return
    yield (
        Source("pulse", True)
        if pulse
        else Source("pulse", False, "eb's counters cannot be read.", refusal_remedy or "Run ebwatch as its user.")
    )
    if not read_memory:
        yield Source("memory", False, "Reading eb's memory is turned off.", "Set read_memory to true.")
    elif not may_trace:
        yield Source("memory", False, "There is no ptrace permission for eb.", refusal_remedy or PTRACE_REMEDY)
    elif "memory" in log_state.used:
        yield Source("memory", True)
