"""The command that runs one failed or hung suite alone."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import replace

from ebwatch.base.sanitize import safe
from ebwatch.model import Build, Rerun
from ebwatch.parsers.session import Session

_MOST_SUITES = 50
_RUNNERS = re.compile(r"\b(run_test\.py|ctest|meson test|bazel test|pytest|unittest)(?:-3)?(?![\w./-])")


def with_reruns(build: Build, session: Session) -> Build:
    """The advice of the diagnosis and of each failure group ends with the rerun of its suite."""
    hung = [one.suite for one in build.current[:1] if one.suite and one.exact and build.state == "stalled"]
    suites = list(dict.fromkeys([*hung, *build.failed_suites]))[:_MOST_SUITES]
    reruns = {suite: rerun for suite in suites if (rerun := _rerun(suite, build, session))}
    if not reruns:
        return build
    diagnosis = build.diagnosis
    if diagnosis is not None and hung:
        diagnosis = replace(diagnosis, advice=_advise(diagnosis.advice, reruns.get(hung[0])))
    groups = tuple(
        replace(group, advice=_advise(group.advice, reruns.get(group.example.suite or "")))
        for group in build.failure_groups
    )
    return replace(build, reruns=tuple(reruns.values()), diagnosis=diagnosis, failure_groups=groups)


def _advise(advice: tuple[str, ...], rerun: Rerun | None) -> tuple[str, ...]:
    if rerun is None:
        return advice
    skip = [f"To leave it out, add to the easyconfig: {rerun.excluded_tests}"] if rerun.excluded_tests else []
    return (*advice, f"To run it alone: {rerun.command}", *skip)


def _rerun(suite: str, build: Build, session: Session) -> Rerun | None:
    if suite.startswith("-"):  # it would be taken for an option
        return None
    last = session.last_command
    named = _RUNNERS.search(build.command or (last.text if last else ""))
    runner = "run_test.py" if build.progress and build.progress.unit == "suites" else named[1] if named else None
    directory = (last and last.directory) or session.package.start_directory
    if runner == "run_test.py":
        start = session.package.start_directory
        command = _in(os.path.join(start or "", "test"), ["python", "run_test.py", "--verbose", "--include", suite])
        return Rerun(suite, command, f"excluded_tests = {{'': [{suite!r}]}}")
    words = {
        "ctest": ["ctest", "--output-on-failure", "-R", f"^{re.escape(suite)}$"],
        "meson test": ["meson", "test", "--verbose", suite],
        "bazel test": ["bazel", "test", "--test_output=streamed", suite],
        "pytest": ["python", "-m", "pytest", "-v", f"{suite.removesuffix('.py')}.py"],
        "unittest": ["python", "-m", "unittest", "-v", suite],
    }.get(runner or "")
    return Rerun(suite, _in(directory, words)) if words else None


def _in(directory: str | None, words: list[str]) -> str:
    command = shlex.join(words)
    return f"cd {shlex.quote(safe(directory, 1000))} && {command}" if directory else command
