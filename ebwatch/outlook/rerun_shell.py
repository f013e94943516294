"""Put a test runner's call into the directory and environment that it had in the build."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ebwatch.base.sanitize import safe
from ebwatch.base.shell import Statement, may_run_code, quote, statements
from ebwatch.parsers.runner_call import RunnerCall
from ebwatch.parsers.session import Environment

_LONGEST = 10_000
_CHANGES_DIRECTORY = ("cd", "pushd", "popd")


class Origin(NamedTuple):
    """The build's command that ran some tests."""

    text: str
    directory: str | None
    runner_directory: str | None  # where the runner has said that it runs, which overrules the command
    output_file: str | None
    environment: Environment


class RerunShell(NamedTuple):
    """What a fresh shell needs to repeat the part of a build's command that runs tests."""

    call: RunnerCall
    assignments: tuple[str, ...]
    steps: tuple[str, ...]
    needs_modules: bool

    def command(self, words: Sequence[str]) -> str | None:
        """None if it would have to be masked or cut, since it would then do something else."""
        command = " && ".join((*self.steps, " ".join((*self.assignments, *words))))
        if not all(step.startswith("cd ") for step in self.steps) or "$" in "".join(self.steps):
            # A shell of its own leaves the user's as it is, of whatever kind. A login shell has `module`.
            command = f"bash {'-lc' if self.needs_modules else '-c'} {shlex.quote(command)}"
        return command if _is_shown_whole(command) else None


def rerun_shell(origin: Origin, pattern: re.Pattern[str] | None) -> RerunShell | None:
    """`pattern` finds the runner in the command. None if its changes of directory cannot be repeated."""
    text, directory, runner_directory, output_file, environment = origin
    statement, length = _runner_statement(statements(text), pattern)
    program = statement.words[:length]
    arguments = statement.words[length:] if program else ()
    if not all(map(_is_repeatable, program)):
        program = ()
    folder, name = os.path.split(output_file or "")
    call = RunnerCall(
        program,
        _repeatable_arguments(arguments),
        has_saved_environment=name == "out.txt",  # EasyBuild 5 keeps env.sh beside that file
        in_test_directory=bool(runner_directory),
    )

    if call.has_saved_environment:  # env.sh also enters the directory
        steps = [f"source {quote(os.path.join(folder, 'env.sh'))}"]
    else:
        steps = list(_environment_steps(environment))
        if directory:
            steps.append(f"cd {quote(os.path.normpath(directory))}")
    settings = _settings(statement, skips_cd=not program or bool(runner_directory))
    if settings is None:
        return None
    steps += _with_installation(settings, environment.test_installation or "")
    if runner_directory:
        steps.append(f"cd {quote(runner_directory)}")
    needs_modules = any(step.startswith("module ") for step in steps) and not call.has_saved_environment
    return RerunShell(call, tuple(filter(_is_repeatable, statement.assignments)), tuple(steps), needs_modules)


def _settings(statement: Statement, skips_cd: bool = False) -> list[str] | None:
    """What sets the shell up for the statement. None if a change of directory cannot be repeated."""
    steps: list[str] = []
    for setting in statement.settings:
        words = (*setting.assignments, *setting.words)
        if words[0] not in _CHANGES_DIRECTORY:
            steps += _without_unrepeatable_values(words)
        elif not skips_cd:
            if not all(map(_is_repeatable, words)):
                return None
            steps.append(" ".join(words))
    return steps


def _with_installation(settings: list[str], command: str) -> list[str]:
    """Where EasyBuild removes the installation that it made for the tests, make it again if it is gone."""
    for statement in statements(command):
        prefix = next((word.removeprefix("--prefix=") for word in statement.words if word.startswith("--prefix=")), "")
        own = _settings(statement)
        is_for_these_tests = prefix and settings and settings[0].startswith(f"export PYTHONPATH={prefix}/")
        if is_for_these_tests and own is not None and all(map(_is_repeatable, statement.words)):
            install = " ".join((*filter(_is_repeatable, statement.assignments), *statement.words))
            steps = " && ".join((*(step for step in own if step != settings[0]), install))
            return [settings[0], f"{{ test -d {prefix} || ({steps}); }}", *settings[1:]]
    return settings


def _runner_statement(found: Sequence[Statement], pattern: re.Pattern[str] | None) -> tuple[Statement, int]:
    """With the number of its words up to the runner's name. That is 0 for a statement that hides the runner."""
    running = [one for one in found if not one.is_setting]
    for statement in running:
        if pattern and (length := _program_length(statement, pattern)):
            return statement, length
    return (running[-1] if running else Statement((), (), 0, ())), 0


def _program_length(statement: Statement, pattern: re.Pattern[str]) -> int:
    """A runner's name has one word or two, as `meson test` has."""
    names = [os.path.basename(word) for word in statement.words]
    for index, name in enumerate(names):
        if name == "install":  # `pip install pytest` does not run it
            break
        for words in (names[index : index + 1], names[index : index + 2]):
            if pattern.fullmatch(" ".join(words)):
                return index + len(words)
    return 0


def _environment_steps(environment: Environment) -> Iterator[str]:
    if environment.modules:
        if top := environment.module_directory:
            is_hierarchy = any(name.startswith("Core/") for name in environment.modules)
            yield " ".join(("module use", quote(top), *([quote(f"{top}/Core")] if is_hierarchy else [])))
        yield " ".join(("module load", *map(quote, environment.modules)))
    variables = (one.partition("=") for one in environment.variables if _is_shown_whole(one))
    if exports := [f"{name}={quote(value)}" for name, _, value in variables]:
        yield " ".join(("export", *exports))


def _repeatable_arguments(words: Sequence[str]) -> tuple[str, ...]:
    """If a value is left out, so is the option before it."""
    kept: list[str] = []
    for word in words:
        if _is_repeatable(word):
            kept.append(word)
        elif not word.startswith("-") and kept and kept[-1].startswith("-") and "=" not in kept[-1]:
            kept.pop()
    return tuple(kept)


def _without_unrepeatable_values(words: Sequence[str]) -> Iterable[str]:
    kept = list(filter(_is_repeatable, words))
    is_usable = len(kept) == len(words) or (words[0] == "export" and len(kept) > 1)
    return [" ".join(kept)] if is_usable else []


def _is_repeatable(word: str) -> bool:
    return not may_run_code(word) and _is_shown_whole(word)


def _is_shown_whole(text: str) -> bool:
    return safe(text, _LONGEST) == text
