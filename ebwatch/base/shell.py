"""Take a shell command apart, as far as is needed to show it or to repeat a part of it. Words stay as written."""

from __future__ import annotations

import functools
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from ebwatch.base.regex import lazy_regex

_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\([^()]*\)|`[^`]*`|[^\s;&|()<>'"\\`])+"""
_TOKEN = lazy_regex(rf"(?P<ignored>#.*|[\d&]?[<>]{{1,3}}&? *(?:{_WORD})?)|(?P<word>{_WORD})|[;&|()\n]")
_ASSIGNMENT = lazy_regex(r"[A-Za-z_]\w*\+?=")
_HARMLESS_EXPANSION = lazy_regex(r"\$(?:\w+|\{\w+(?::?[-+][\w/:.$-]*)?\}|\((?:pwd|nproc|mktemp -d)\))|`(?:pwd|nproc)`")
_SETTING = ("cd", "pushd", "popd", "export", "unset", "source", ".", "ulimit", "umask", "module")
_SHORT_PREFIX = 40


class Statement(NamedTuple):
    """One simple command, without its redirections."""

    assignments: tuple[str, ...]
    words: tuple[str, ...]
    start: int  # of `words` in the text
    settings: tuple[Statement, ...]  # the earlier statements that are in force for it

    @property
    def is_setting(self) -> bool:
        """Whether it only changes the shell's directory, variables or limits."""
        return not self.words or self.words[0] in _SETTING


@functools.lru_cache(maxsize=64)
def statements(text: str) -> tuple[Statement, ...]:
    return tuple(_statements(text))


def _statements(text: str) -> Iterator[Statement]:
    shells: list[tuple[Statement, ...]] = [()]  # the settings of the shell and of each open subshell
    assignments: list[str] = []
    words: list[str] = []
    start = 0
    for token in _TOKEN.finditer(text.replace("\\\n", "  ") + "\n"):
        if word := token["word"]:
            start = start if words else token.start()
            (assignments if not words and _ASSIGNMENT.match(word) else words).append(word)
            continue
        if token["ignored"]:
            continue
        if assignments or words:
            statement = Statement(tuple(assignments), tuple(words), start, shells[-1])
            yield statement
            if statement.is_setting:
                shells[-1] += (statement._replace(settings=()),)
            assignments, words = [], []
        if token[0] == "(":
            shells.append(shells[-1])
        elif token[0] == ")" and len(shells) > 1:
            shells.pop()


def may_run_code(word: str) -> bool:
    """Whether the shell's expansion of the word could do more than put in a value."""
    rest = _HARMLESS_EXPANSION.sub("", word)
    return "$" in rest or "`" in rest


def quote(word: str) -> str:
    """Prefers double quotes, which stay readable inside `bash -c '...'`."""
    quoted = shlex.quote(word)
    return quoted if quoted == word or any(special in word for special in '$`\\"!') else f'"{word}"'


def main_part(command: str) -> str:
    """For a line that has no room for the variables and the program's directory, which EasyBuild puts first."""
    first = next((one for one in statements(command) if not one.is_setting), None)
    if first is None or len(command[: first.start]) <= _SHORT_PREFIX:
        return command
    directory = first.words[0].rfind("/") + 1 if first.words[0].startswith("/") else 0
    return "… " + command[first.start + directory :]
