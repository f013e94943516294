"""The words of the card that says why a build failed."""

from __future__ import annotations

import shlex

from ebwatch.model import Build

SEARCHED_LETTERS = 60  # of an error, to find it in the log; its end may have been cut or masked
GUESS = "This is a guess: no rule matched, so it is the last thing that the failed command printed."


def place(build: Build) -> str:
    """Such as `SciPy-bundle/2023.07, extensions step, extension numpy`."""
    step = build.step and f"{build.step} step"
    extension = build.failed_extension and f"extension {build.failed_extension}"
    return ", ".join(filter(None, (build.easyconfig, step, extension)))


def cause_index(build: Build) -> int | None:
    """Which line of the excerpt is the cause, or the first line of it."""
    error, lines = build.error or "", [line.strip() for line in build.excerpt]
    quoted = [index for index, line in enumerate(lines) if len(line) > 8 and (line in error or error in line)]
    return quoted[0] if error and quoted else None


def excerpt_around_cause(build: Build, most: int) -> tuple[str, ...]:
    index = cause_index(build)
    last_start = max(0, len(build.excerpt) - most)
    start = last_start if index is None else min(max(0, index - most // 3), last_start)
    return build.excerpt[start : start + max(0, most)]


def advice(build: Build) -> list[str]:
    lines = [GUESS] if build.error_is_guess else []
    lines += build.advice
    if build.command_script:
        lines.append(f"For a shell in that command's environment, run: {shlex.quote(build.command_script)}")
    return lines
