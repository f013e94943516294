"""The text of an alert: enough to decide from a phone, within the size that a service allows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Callable

from ebwatch.alerts.events import build_in_question
from ebwatch.base.sanitize import safe
from ebwatch.base.shell import main_part
from ebwatch.base.units import duration
from ebwatch.model import Build, Event, PackageEvent
from ebwatch.render.advice import is_for_pasting
from ebwatch.render.failure import excerpt_around_cause
from ebwatch.render.packages import names, tally
from ebwatch.render.phrases import counts, subject

_LONGEST_VALUE = 700
_EXCERPT_LINES = 6
_Field = tuple[str, "str | None"]


def title(event: Event, is_late: bool = False) -> str:
    build = event.build
    if isinstance(event, PackageEvent):
        build = replace(build, easyconfig=event.package.name)
    return safe(f"{_heading(event)}{' (late)' if is_late else ''}: {subject(build)}", 200)


def compose(event: Event, limit: int, escape: Callable[[str], str], is_late: bool = False) -> str:
    """At most `limit` bytes once `escape` has escaped it. The longest facts shrink first, and none is dropped."""

    def fits(lines: list[str]) -> bool:
        return len(escape("\n".join(lines)).encode()) <= limit

    event = replace(event, build=build_in_question(event))
    facts = [(label, safe(value, 4000)) for label, value in _facts(event) if value]
    if is_late:
        facts.insert(1, ("Late", f"this alert is about {safe(event.build.ended_at or event.time)}"))
    width = _LONGEST_VALUE
    while True:
        lines = [f"{label}: {_shorten_middle(value, width)}" for label, value in facts]
        if fits(lines) or width <= 8:
            break
        width = width * 9 // 10
    # A command that is cut would do something else, so it is given whole or not at all.
    resume = event.build.resume if len(event.build.packages) > 1 else None
    if resume and fits(longer := [*lines, f"Resume: {resume}"]):
        lines = longer
    for label, value in _extras(event):
        if value and fits(longer := [*lines, f"{label}: {safe(value, len(value) if is_for_pasting(value) else 300)}"]):
            lines = longer
    return escape("\n".join(lines))


def _shorten_middle(text: str, width: int) -> str:
    """Both ends stay, since a test's name differs from its neighbours' at the end."""
    tail = width // 3
    return text if len(text) <= width else f"{text[: width - tail - 1]}…{text[-tail:]}"


def _heading(event: Event) -> str:
    return "STILL STALLED" if event.event == "reminder" else event.event.upper()


def _package_facts(event: PackageEvent) -> list[_Field]:
    package = event.package
    return [
        (_heading(event), package.name),
        ("Host", package.host),
        ("Job", package.job),
        ("Step", package.step if package.state == "failed" else None),
        ("Cause", package.error),
        ("Blocks", names([one for one in event.build.packages if one.held_up_by == package.name])),
        ("Run", tally(event.build)),
        ("Log", package.log),
        ("At", event.time),
    ]


def _facts(event: Event) -> list[_Field]:
    if isinstance(event, PackageEvent):
        return _package_facts(event)
    build = event.build
    facts: list[_Field] = [
        (_heading(event), build.title),
        ("Host", build.host),
        ("Job", build.job.id if build.job else None),
        ("Step", build.step if event.event != "succeeded" else None),
    ]
    for current in build.current[:1]:
        qualifier = "" if current.exact else " (at or after)"
        facts += [(f"Suite{qualifier}", current.suite), (f"Test{qualifier}", current.test)]
    if event.event in ("stalled", "reminder"):
        facts += _stall_facts(build)
    elif event.event in ("failed", "died", "cancelled"):
        facts += _failure_facts(event)
    elif event.event != "succeeded":
        facts.append(("Note", event.text.removeprefix(f"{subject(build)}: ").replace(subject(build), "The build")))
    seconds = build.elapsed
    if len(build.packages) > 1:
        facts.append(("Run", tally(build, with_names=True)))
        seconds = build.run_seconds if build.ended else seconds
    return [*facts, ("Build time", duration(seconds) if seconds else None), ("At", event.time)]


def _stall_facts(build: Build) -> list[_Field]:
    diagnosis = build.diagnosis
    return [
        ("No progress for", duration(build.silent_for or 0)),
        ("Cause", f"{diagnosis.cause}. {diagnosis.summary}" if diagnosis else "unknown"),
        ("Certainty", diagnosis.certainty if diagnosis and diagnosis.chain else None),
        ("Do", diagnosis.advice[0] if diagnosis and diagnosis.advice else "Run `ebwatch status` on the host."),
    ]


def _failure_facts(event: Event) -> Iterator[_Field]:
    build = event.build
    if build.failures:
        yield "Failed suite", build.failures[0].suite
        yield "Failed test", build.failures[0].test
    yield "Extension", build.failed_extension
    yield "Cause (a guess)" if build.error_is_guess else "Cause", build.error
    advice = [*build.advice, *(build.failure_groups[0].advice if build.failure_groups else ())]
    fallback = None if event.event == "cancelled" else "Run `ebwatch report` on the build's log."
    yield "Do", next((line for line in advice if not is_for_pasting(line)), fallback)


def _extras(event: Event) -> list[_Field]:
    """What is added only as far as there is room."""
    if isinstance(event, PackageEvent):  # the build is at another package by now
        return []
    build, diagnosis = event.build, event.build.diagnosis
    left = build.job.time_left if build.job and not build.ended else None
    return [
        ("Command", main_part(build.failed_command or "")),
        ("Log", build.log if build.error else None),
        *(("Output", line) for line in excerpt_around_cause(build, _EXCERPT_LINES)),
        ("Shell in its environment", build.command_script),
        ("Job time left", None if left is None else duration(left)),
        *(("Or", line) for line in (diagnosis.advice if diagnosis else build.advice)[1:3]),
        ("Tests", counts(build.tests)),
        ("Failed suites", ", ".join(build.failed_suites[:20])),
        ("Saved in", build.evidence),
        *(("Evidence", line) for line in (diagnosis.evidence[:5] if diagnosis else ())),
    ]
