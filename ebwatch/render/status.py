"""The text of `ebwatch status`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ebwatch.base.sanitize import shorten
from ebwatch.base.shell import main_part
from ebwatch.base.units import duration, size
from ebwatch.model import Build, FailureGroup, Frame, Process, Snapshot, Stack
from ebwatch.render import failure, phrases
from ebwatch.render.packages import package_lines, run_time_left, tally

_MOST_PROCESSES = 25
_MOST_GROUPS = 10
_MOST_PACKAGES = 30
_OUTPUT_LINES = 8

_Row = tuple[str, list[str]]  # a label and its lines; empty lines are not shown


def status_lines(snapshot: Snapshot) -> Iterator[str]:
    alone = len(snapshot.builds) == 1
    for build in snapshot.builds:
        yield headline(build)
        if build.leftover and not alone:
            rows: Iterable[_Row] = [("Error", [build.error or ""])]
        elif build.stack is not None:  # the packages of a stack are listed once, below
            rows = details(replace(build, packages=()))
        else:
            rows = details(build)
        for label, lines in rows:
            for line in filter(None, lines):
                yield f"  {label:<10}{line}"
                label = ""
        yield ""
    for stack in dict.fromkeys(build.stack for build in snapshot.builds if build.stack):
        yield from _job_stack_lines([build for build in snapshot.builds if build.stack == stack])
    yield from snapshot.notes


def _job_stack_lines(builds: Sequence[Build]) -> Iterator[str]:
    """Once for all its jobs, each of which carries the same packages."""
    build = next((one for one in builds if not one.ended), builds[0])
    yield f"Slurm {build.stack}  {tally(build)}"
    yield from (f"  {line}" for line in package_lines(build, _MOST_PACKAGES))
    yield ""


def _held_up_by(build: Build) -> str | None:
    if build.stack is None or build.job is None:
        return None
    return next((package.held_up_by for package in build.packages if package.job == build.job.id), None)


def headline(build: Build) -> str:
    facts = [f"pid {build.pid}" if build.pid else "", f"{build.step} step" if build.step else ""]
    if build.silent_for is not None and build.state in ("quiet", "stalled"):
        facts.append(f"no progress for {duration(build.silent_for)}")
    if build.silent_for is not None and build.state == "unreachable":
        facts.append(f"last heard of {duration(build.silent_for)} ago")
    if holder := _held_up_by(build):
        facts.append(f"blocked by {holder}" if build.error else f"waiting for {holder}")
    elif build.job is not None and build.state == "pending" and build.job.reason:
        facts.append(f"waiting for {build.job.reason}")
    if build.job is not None and build.job.time_left is not None and not build.ended:
        facts.append(f"{duration(build.job.time_left)} of the job left")
    if build.log_only and not build.ended:
        facts.append("judged from the log alone")
    if build.leftover and build.state != "unreachable":
        facts.append("ended earlier")
    return f"{build.state.upper()}  {phrases.subject(build)}  {', '.join(filter(None, facts))}".rstrip()


def details(build: Build) -> Iterator[_Row]:
    for rows in (_stall_rows, _error_rows, _package_rows, _progress_rows, _test_rows, _process_rows, _source_rows):
        yield from rows(build)


def _stall_rows(build: Build) -> Iterator[_Row]:
    for stall in filter(None, (build.diagnosis, *build.stalls[1:])):
        task = f" It is {stall.task} that is stuck." if stall.task else ""
        yield "Cause", [f"{stall.cause}: {stall.summary}{task}", *stall.evidence]
        yield "Certainty", [stall.certainty if stall.chain else ""]
        yield "Waits", phrases.chain_lines(stall)
        yield "To do", list(stall.advice)


def _error_rows(build: Build) -> Iterator[_Row]:
    yield "Error", [build.error or ""]
    yield "Extension", [build.failed_extension or ""]
    yield "Command", [shorten(main_part(build.failed_command or ""), 300)]
    yield "Output", [f"| {shorten(line, 200)}" for line in build.excerpt]
    yield "To do", failure.advice(build)
    yield "Log", [build.log] if build.error and build.log else []


def _package_rows(build: Build) -> Iterator[_Row]:
    if len(build.packages) > 1:
        yield "Packages", [tally(build), *package_lines(build, _MOST_PACKAGES)]
        yield "Run", [", ".join(_run_times(build))]
        yield "Resume", [build.resume or ""]


def _progress_rows(build: Build) -> Iterator[_Row]:
    yield "Warning", [warning.text for warning in build.warnings]
    yield "Command", [shorten(main_part(build.command or ""), 200)]
    yield "Running", [f"{phrases.position(current)} (from {current.source})" for current in build.current]
    fractions = filter(None, (build.easyconfigs, build.extensions, build.progress))
    yield "Progress", [", ".join(map(phrases.fraction, fractions))]
    yield "Time", [", ".join(_build_times(build))]


def _test_rows(build: Build) -> Iterator[_Row]:
    yield "Tests", [phrases.counts(build.tests)]
    yield "Allowance", [phrases.allowance(build.allowance)] if build.allowance else []
    yield "Failed", [shorten(", ".join(build.failed_suites), 400)]
    yield "Failures", [_group_line(group) for group in build.failure_groups[:_MOST_GROUPS]]
    if build.diagnosis is None and build.reruns and build.state != "succeeded":  # a diagnosis has it among its advice
        rerun = build.reruns[0]
        yield "Rerun", [rerun.command]
        if rerun.excluded_tests and not rerun.tests:
            yield "Exclude", [rerun.excluded_tests]


def _process_rows(build: Build) -> Iterator[_Row]:
    yield "Stack", [line for stack in build.stacks[:2] for line in stack_lines(stack, 6)]
    yield "Processes", list(tree_lines(build, _MOST_PROCESSES))
    yield "Limits", [", ".join(f"{name} {phrases.limit_use(name, limit)}" for name, limit in build.limits.items())]
    if not build.ended:
        yield "Output", [shorten(line, 200) for line in build.output[-_OUTPUT_LINES:]]


def _source_rows(build: Build) -> Iterator[_Row]:
    used = ", ".join(source.name for source in build.sources if source.available)
    missing = [source for source in build.sources if source.remedy and not source.available]
    yield "Sources", [used, *(f"no {source.name}: {source.detail} {source.remedy}" for source in missing)]
    yield "Note", list(build.notes)
    yield "Path", [build.path or ""]
    yield "Evidence", [build.evidence or ""]


def _group_line(group: FailureGroup) -> str:
    example = group.example
    name = phrases.suite_and_test(example) or "unnamed"
    return f"{group.count} x {example.cause}: {shorten(example.message, 120)} ({name})"


def _build_times(build: Build) -> Iterator[str]:
    if build.steps and build.steps[-1].seconds is not None:
        yield f"{build.steps[-1].name} step {phrases.timing(build.steps[-1])}"
    if build.retry_seconds and build.retry_seconds >= 1:
        yield f"{duration(build.retry_seconds)} lost to retries"
    if build.estimate:
        yield f"{phrases.time_left(build.estimate)}, judging by {build.estimate.basis}"


def _run_times(build: Build) -> Iterator[str]:
    if build.run_seconds is not None:
        yield f"took {duration(build.run_seconds)}" if build.ended else f"{duration(build.run_seconds)} so far"
    if build.run_estimate is not None:
        yield run_time_left(build.run_estimate)
    if build.ended_at is not None:
        yield f"ended {build.ended_at}"


def stack_lines(stack: Stack, most: int) -> Iterator[str]:
    yield f"{stack.threads} x in pid {', '.join(map(str, stack.pids[:8]))}:"
    shown = _useful_frames(stack)[:most]
    beyond = [stack.test_frame] if stack.test_frame and stack.test_frame not in shown else []
    for frame in (*shown, *beyond):
        place = f" ({os.path.basename(frame.library)})" if frame.library else ""
        if frame.file:
            place = f" ({frame.file}:{frame.line})"
        yield f"  {frame.function}{place}{'  <- the test' if frame == stack.test_frame else ''}"


def _useful_frames(stack: Stack) -> list[Frame]:
    """Without those that have no name and, where Python's own frames are there, those of its interpreter."""
    frames = [frame for frame in stack.frames if frame.function != "??"] or list(stack.frames)
    if all(frame.library for frame in frames):
        return frames
    return [one for one in frames if not os.path.basename(one.library or "").startswith(("python", "libpython"))]


def tree_lines(build: Build, most: int) -> Iterator[str]:
    culprit = build.diagnosis.pid if build.diagnosis else None
    depths: dict[int, int] = {}
    for number, process in enumerate(build.processes):
        depths[process.pid] = depths.get(process.ppid, -1) + 1
        if number < most or process.pid == culprit:
            yield _process_line(process, depths[process.pid]) + ("  <- at fault" if process.pid == culprit else "")
    if len(build.processes) > most:
        yield f"... {len(build.processes):,} processes in all"


def _process_line(process: Process, depth: int) -> str:
    cpu = "-" if process.cpu is None else f"{process.cpu:.0f}%"
    usage = f"{cpu:>5} {size(process.rss):>8} {process.threads:>3} thr {duration(process.age):>7}"
    wait = shorten(process.wait or "", 12)
    return f"{process.pid:>7} {process.state} {usage} {wait:<12} {'  ' * min(depth, 12)}{shorten(process.cmdline, 100)}"
