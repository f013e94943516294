"""Tell from command lines which of PyTorch's suites run."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import safe
from ebwatch.model import Current
from ebwatch.samples import ProcessSample

_PYTHON = lazy_regex(r"(?:.*/)?(?:python|pypy)[\d.]*$")


def suites_in_command_lines(processes: Sequence[ProcessSample]) -> list[Current]:
    """The scripts that run_test.py has started, and any other Python script that is named like a test."""
    scripts = {process.pid: _script(process.argv) for process in processes if process.state != "Z"}
    found = []
    for process in processes:
        script, parent = scripts.get(process.pid, ""), scripts.get(process.ppid, "")
        is_suite = parent.endswith("run_test") or os.path.basename(script).startswith("test_")
        if script and script != parent and is_suite:
            suite = script.rpartition("/test/")[2] if script.startswith("/") else script.removeprefix("./")
            found.append(Current(safe(suite, 300), None, "cmdline", True, running_for=process.age))
    return found


def _script(argv: tuple[str, ...]) -> str:
    """Without `.py`. Empty unless the process is Python and runs one."""
    scripts = (word for word in argv[1:8] if word.endswith(".py") and " " not in word)
    return next(scripts, "").removesuffix(".py") if _PYTHON.match(argv[0]) else ""
