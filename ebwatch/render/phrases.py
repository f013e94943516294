"""The words that every output uses for the same facts."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.base.sanitize import shorten
from ebwatch.base.units import duration, plural, size
from ebwatch.model import (
    Allowance,
    Build,
    Current,
    Diagnosis,
    Estimate,
    Failure,
    Limit,
    Link,
    Package,
    Progress,
    Step,
    Suite,
    Tests,
)
from ebwatch.render.packages import names, tally

BYTE_LIMITS = ("memlock", "stack", "core", "as", "data", "fsize", "memory")


def suite_and_test(named: Current | Failure) -> str:
    return " ".join(filter(None, (named.suite, named.test)))


def position(current: Current) -> str:
    name = suite_and_test(current)
    return name if current.exact else f"at or after {name}"


def counts(tests: Tests) -> str:
    parts = [
        f"{number:,} {name.replace('_', ' ')}" for name, number in vars(tests).items() if number and name != "partial"
    ]
    return ", ".join(parts) + (" (partial)" if tests.partial and parts else "")


def fraction(progress: Progress) -> str:
    if progress.unit == "percent":
        return f"{progress.done}%"
    if progress.total is None:
        return f"{progress.unit} done: {progress.done:,}"
    return f"{progress.done:,} of {progress.total:,} {progress.unit}"


def timing(timed: Step | Suite) -> str:
    usual = "" if timed.usual is None else f" (usually {duration(timed.usual)})"
    return f"{'-' if timed.seconds is None else duration(timed.seconds)}{usual}"


def allowance(found: Allowance) -> str:
    hooks = ", or more by a hook" if found.has_hooks and found.used > found.allowed else ""
    return f"{found.used:,} of {found.allowed:,} allowed{hooks}"


def _tolerated_in(package: Package) -> str:
    if package.state != "succeeded" or not package.failed_tests:
        return ""
    return f" EasyBuild tolerated {plural(package.failed_tests, 'failed test')} in {package.name}."


def _tolerated(build: Build) -> str:
    """The failures that a build has succeeded with, in sentences that each begin with a space."""
    tests, text = build.tests, ""
    failed = build.allowance.used if build.allowance else tests.failed + tests.errors
    if failed:
        suites = f", in {shorten(', '.join(build.failed_suites), 200)}" if build.failed_suites else ""
        text = f" EasyBuild tolerated {plural(failed, 'failed test')}{suites}."
    if tests.crashed or tests.timed_out:
        lost = [one for one in build.failures if one.test is None or one.cause in ("crash", "timeout") or one.signal]
    else:
        lost = [one for one in build.failures if one.test is None]
    # A higher count than that of the plain failures means that EasyBuild has counted these too.
    if lost and failed <= tests.failed + tests.errors:
        listed = "; ".join(f"{suite_and_test(one)} ({one.message})" for one in lost[:3])
        more = f", and {len(lost) - 3:,} more" if len(lost) > 3 else ""
        text += f" EasyBuild never counted what crashed or did not finish: {shorten(listed, 400)}{more}."
    return text


def time_left(estimate: Estimate) -> str:
    return f"about {duration(estimate.seconds_left)} left"


def limit_value(name: str, value: int | str) -> str:
    if isinstance(value, int) and name in BYTE_LIMITS:
        return size(value)
    return str(value)


def limit_use(name: str, limit: Limit) -> str:
    soft = limit_value(name, limit.soft)
    return soft if limit.used is None else f"{limit_value(name, limit.used)} of {soft}"


def subject(build: Build) -> str:
    job = f" (job {build.job.id})" if build.job else ""
    return f"{build.title}{f' on {build.host}' if build.host else ''}{job}"


def whereabouts(build: Build) -> str:
    """Such as `in the test step, at test_nn test_conv`, with a space before it, or nothing."""
    parts = [f"in the {build.step} step"] if build.step else []
    for current in build.current[:1]:
        parts.append(f"at {position(current)}" if current.exact else position(current))
    return f" {', '.join(parts)}" if parts else ""


def sentence(event: str, build: Build, detail: str | None = None) -> str:
    if event in ("stalled", "reminder"):
        text = _stall_sentence(build, is_reminder=event == "reminder")
    elif event in ("failed", "died", "cancelled"):
        text = _failure_sentence(build, verb="was cancelled" if event == "cancelled" else event)
    elif event == "succeeded":
        text = _success_sentence(build)
    elif event == "started":
        text = f"Watching {subject(build)}{whereabouts(build)}."
    elif event == "step":
        text = f"{subject(build)} is in the {build.step} step."
    elif event == "recovered":
        text = f"{subject(build)} is making progress again{whereabouts(build)}."
    else:
        text = f"{subject(build)}: {detail or build.state}"
    if build.evidence and event in ("stalled", "reminder", "died", "cancelled"):
        text += f" Evidence: {build.evidence}"
    return text


def _stall_sentence(build: Build, is_reminder: bool) -> str:
    state = "still stalled" if is_reminder else "stalled"
    text = f"{subject(build)} is {state}{whereabouts(build)}: no progress for {duration(build.silent_for or 0)}."
    diagnosis = build.diagnosis
    if diagnosis is None:
        return text
    return " ".join((text, f"Cause: {diagnosis.cause}.", diagnosis.summary, *diagnosis.advice[:1]))


def _failure_sentence(build: Build, verb: str) -> str:
    text = f"{subject(build)} {verb}"
    if build.step:
        text += f" in the {build.step} step"
    if build.failed_extension:
        text += f", at the extension {build.failed_extension}"
    if build.error_is_guess:
        text += " (the cause is a guess)"
    text += f": {build.error}" if build.error else "."
    if build.stack is not None:  # the other jobs of the stack go on
        return f"{text.removesuffix('.')}. Its stack has {tally(build, with_names=True)}."
    if len(build.packages) > 1:
        after = f" after {duration(build.run_seconds)}" if build.run_seconds else ""
        resume = f" To resume: {build.resume}" if build.resume else ""
        return f"{text.removesuffix('.')}. The run ended{after}. {tally(build, with_names=True)}.{resume}"
    return text


def _success_sentence(build: Build) -> str:
    seconds = build.run_seconds or build.elapsed
    after = f" after {duration(seconds)}" if seconds else ""
    text = f"{subject(build)} succeeded{after}."
    if len(build.packages) > 1 and build.stack is None:
        text += f" {tally(build)}."
    earlier = [one for one in build.packages if one.name != build.easyconfig and one.failed_tests]
    return text + "".join(map(_tolerated_in, earlier[:3])) + _tolerated(build)


def package_sentence(package: Package, build: Build) -> str:
    who = subject(replace(build, easyconfig=package.name))
    to_build = [one.name for one in build.packages if one.state != "skipped"]
    place = f"package {to_build.index(package.name) + 1:,} of {len(to_build):,}"
    after = "" if package.seconds is None else f" after {duration(package.seconds)}"
    if package.state == "succeeded":
        return f"{who} was built{after} ({place}).{_tolerated_in(package)}"
    step = f" in the {package.step} step" if package.step else ""
    text = f"{who} failed{step}{after} ({place}){f': {package.error}' if package.error else '.'}"
    if blocked := [one for one in build.packages if one.held_up_by == package.name]:
        return f"{text.removesuffix('.')}. That blocks {names(blocked)}."
    return text


def waiting(link: Link) -> str:
    return link.what if link.rank is None or f"rank {link.rank}" in link.what else f"rank {link.rank}: {link.what}"


def chain_lines(diagnosis: Diagnosis) -> list[str]:
    lines = []
    for link in diagnosis.chain:
        thread = "" if link.tid in (None, link.pid) else f", thread {link.tid}"
        lines.append(f"pid {link.pid}{thread}: {waiting(link)}")
    return lines


def cause(diagnosis: Diagnosis) -> str:
    """Such as `deadlock (proven) in test_nn`."""
    return f"{diagnosis.cause} ({diagnosis.certainty}){f' in {diagnosis.task}' if diagnosis.task else ''}"
