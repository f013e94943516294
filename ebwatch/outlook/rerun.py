"""The command that runs one failed or hung suite alone."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable

from ebwatch.base.sanitize import safe
from ebwatch.model import Rerun
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.session import Session

_MOST_SUITES = 50
_RUNNERS = re.compile(r"\b(run_test\.py|ctest|meson test|bazel test|pytest|unittest)(?:-3)?(?![\w./-])")


def find_reruns(suites: Iterable[str], command: str | None, findings: Findings, session: Session) -> dict[str, Rerun]:
    """`command` is the one that runs now, if any."""
    wanted = list(dict.fromkeys(suites))[:_MOST_SUITES]
    return {suite: rerun for suite in wanted if (rerun := _rerun(suite, command, findings, session))}


def with_rerun(advice: tuple[str, ...], rerun: Rerun | None) -> tuple[str, ...]:
    if rerun is None:
        return advice
    skip = [f"To leave it out, add to the easyconfig: {rerun.excluded_tests}"] if rerun.excluded_tests else []
    return (*advice, f"To run it alone: {rerun.command}", *skip)


def _rerun(suite: str, command: str | None, findings: Findings, session: Session) -> Rerun | None:
    if suite.startswith("-"):  # it would be taken for an option
        return None
    last = session.last_command
    named = _RUNNERS.search(command or (last.text if last else ""))
    runner = named[1] if named else None
    if findings.progress and findings.progress.unit == "suites":
        runner = "run_test.py"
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
