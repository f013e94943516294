"""The words that every output uses for the same facts."""

from __future__ import annotations

from ebwatch.base.units import duration, size
from ebwatch.model import Allowance, Build, Current, Estimate, Limit, Progress, Step, Suite, Tests

BYTE_LIMITS = ("memlock", "stack", "core", "as", "data", "fsize", "memory")


def position(current: Current) -> str:
    name = " ".join(filter(None, (current.suite, current.test)))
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
    return f"{found.used:,} of {found.allowed:,} allowed"


def time_left(estimate: Estimate) -> str:
    return f"about {duration(estimate.seconds_left)} left"


def limit_value(name: str, value: int | str) -> str:
    return value if isinstance(value, str) else size(value) if name in BYTE_LIMITS else str(value)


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
    who, where = subject(build), whereabouts(build)
    if event in ("stalled", "reminder"):
        still = "still " if event == "reminder" else ""
        text = f"{who} is {still}stalled{where}: no progress for {duration(build.silent_for or 0)}."
        if build.diagnosis is not None:
            cause = f"Cause: {build.diagnosis.cause}."
            text = " ".join((text, cause, build.diagnosis.summary, *build.diagnosis.advice[:1]))
    elif event in ("failed", "died", "cancelled"):
        verb = "was cancelled" if event == "cancelled" else event
        step = f" in the {build.step} step" if build.step else ""
        text = f"{who} {verb}{step}{f': {build.error}' if build.error else '.'}"
    elif event == "succeeded":
        text = f"{who} succeeded{f' after {duration(build.elapsed)}' if build.elapsed else ''}."
    else:
        text = {
            "started": f"Watching {who}{where}.",
            "step": f"{who} is in the {build.step} step.",
            "recovered": f"{who} is making progress again{where}.",
        }.get(event, f"{who}: {detail or build.state}")
    saved = build.evidence and event in ("stalled", "reminder", "died", "cancelled")
    return f"{text} Evidence: {build.evidence}" if saved else text
