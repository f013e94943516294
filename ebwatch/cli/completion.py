"""`ebwatch completion`: shell scripts made from the argument parsers, so that Tab never waits for Python.

They are written by hand because shtab 1.13 completes no command after `run --` and no file without a command.
With 56 lines of shell added for such gaps, it still failed on `my\\ b` (bash, fish), on `~/my` and `--config=my`
(fish), and on a second TARGET (zsh).
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from shlex import quote
from typing import NamedTuple

from ebwatch.base.errors import EXIT_OK
from ebwatch.cli.arguments import COMMANDS, DEFAULT_COMMAND, make_parser
from ebwatch.cli.console import print_line
from ebwatch.config.load import Config
from ebwatch.themes import theme_names

_PATHS = ("FILE", "DIR", "PATH", "TARGET")
_WRAPPER = "run"  # what follows its `--` is another program's command line


class _Value(NamedTuple):
    """What can be completed for an argument: fixed words, file names, or both."""

    name: str
    words: tuple[str, ...]
    files: bool


class _Option(NamedTuple):
    """An option, and its value if it takes one."""

    flags: tuple[str, ...]
    help: str
    value: _Value | None


class _Command(NamedTuple):
    """A command of ebwatch, and all that can follow it."""

    name: str
    options: list[_Option]
    operand: _Value | None


def main(arguments: argparse.Namespace, config: Config) -> int:
    print_line(script(arguments.shell))
    return EXIT_OK


def script(shell: str) -> str:
    commands = [_describe(name) for name in COMMANDS]
    return "\n".join({"bash": _bash, "zsh": _zsh, "fish": _fish}[shell](commands))


def _describe(name: str) -> _Command:
    actions = [action for action in make_parser(name)._actions if action.help != argparse.SUPPRESS]
    options = [
        _Option(tuple(action.option_strings), (action.help or "").replace("%%", "%"), _value(action))
        for action in actions
        if action.option_strings
    ]
    return _Command(name, options, next((_value(action) for action in actions if not action.option_strings), None))


def _value(action: argparse.Action) -> _Value | None:
    if action.nargs == 0:
        return None
    name = str(action.metavar or action.dest.upper())
    if action.dest == "theme":
        return _Value(name, tuple(theme_names()), files=True)
    return _Value(name, tuple(map(str, action.choices or ())), files=name in _PATHS)


_BASH_START = """\
_ebwatch() {
    local cur=$2 prev=$3 command=%(default)s options= words= files= value= i
    COMPREPLY=()
    # Bash splits --theme=dark into three words.
    [[ $prev == = ]] && prev=${COMP_WORDS[COMP_CWORD-2]}
    if ((COMP_CWORD > 1)); then
        case ${COMP_WORDS[1]} in %(names)s) command=${COMP_WORDS[1]} ;; esac
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ $command == %(wrapper)s && ${COMP_WORDS[i]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        else
            ((COMP_CWORD == i + 1)) && mapfile -t COMPREPLY < <(compgen -c -- "$cur")
            compopt -o default
        fi
        return 0
    done
    case $command in"""
_BASH_END = """\
    esac
    if [[ ! $value && $cur == -* ]]; then
        words=$options files=
    elif ((COMP_CWORD == 1)); then
        words=%(listed)s
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$cur")
    # Readline knows best how to quote a file name. It takes over where no word fits.
    [[ $files ]] && compopt -o default
    return 0
}
complete -F _ebwatch ebwatch"""


def _bash(commands: list[_Command]) -> Iterator[str]:
    def offer(value: _Value) -> str:
        return f"words={quote(' '.join(value.words))} files={'1' if value.files else ''}"

    yield _BASH_START % {"default": DEFAULT_COMMAND, "names": "|".join(COMMANDS), "wrapper": _WRAPPER}
    for name, options, operand in commands:
        yield f"    {name})"
        yield f"        options={quote(' '.join(flag for option in options for flag in option.flags))}"
        yield "        case $prev in"
        for option in options:
            if option.value:
                yield f"        {'|'.join(option.flags)}) value=1 {offer(option.value)} ;;"
        if operand:
            yield f"        *) {offer(operand)} ;;"
        yield "        esac ;;"
    yield _BASH_END % {"listed": quote(" ".join(COMMANDS))}


_ZSH_START = """\
#compdef ebwatch
_ebwatch() {
    local command=%(default)s ret=1
    local -a described=(%(described)s)
    if ((CURRENT == 2)); then
        [[ $PREFIX == -* ]] || { _describe command described && ret=0 }
    elif [[ $words[2] == (%(names)s) ]]; then
        command=$words[2]
        shift words
        ((CURRENT--))
    fi
    local dashes=${words[(i)--]}
    if [[ $command == %(wrapper)s ]] && ((dashes < CURRENT)); then
        shift $dashes words
        ((CURRENT -= dashes))
        _normal
        return
    fi
    case $command in"""
_ZSH_END = """\
    esac
    return ret
}
# It is either loaded from $fpath, at the first Tab, or evaluated beforehand.
if [[ $funcstack[1] == _ebwatch ]]; then _ebwatch "$@"; else compdef _ebwatch ebwatch; fi"""


def _zsh(commands: list[_Command]) -> Iterator[str]:
    def offer(value: _Value) -> str:
        words = " ".join(value.words)
        if words and value.files:
            action = f"{{compadd -- {words} || _files}}"
        elif value.files:
            action = "_files"
        else:
            action = f"({words})" if words else " "
        return f":{value.name}:{action}"

    described = " ".join(quote(f"{name}:{text}") for name, text in COMMANDS.items())
    yield _ZSH_START % {
        "default": DEFAULT_COMMAND,
        "described": described,
        "names": "|".join(COMMANDS),
        "wrapper": _WRAPPER,
    }
    for name, options, operand in commands:
        yield f"    {name}) _arguments \\"
        for flags, text, value in options:
            escaped = re.sub(r"[\[\]:\\]", r"\\\g<0>", text)
            for flag in flags:
                spec = f"*{flag}=[{escaped}]{offer(value)}" if value else f"{flag}[{escaped}]"
                yield f"        {quote(spec)} \\"
        if operand:
            yield f"        {quote(('*' if operand.files else '1') + offer(operand))} \\"
        yield "        && ret=0 ;;"
    yield _ZSH_END


_FISH_START = """\
function __ebwatch_is
    set -l words (commandline -opc)
    set -l name %(default)s
    contains -- "$words[2]" %(names)s; and set name $words[2]
    test $name = %(wrapper)s; and contains -- -- $words; and set name wrapped
    test $name = $argv[1]
end
function __ebwatch_wrapped
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    set -l line (string escape -- $words) (commandline -ct)
    complete -C "$line"
end
complete -c ebwatch -e
complete -c ebwatch -f
complete -c ebwatch -n '__ebwatch_is wrapped' -a '(__ebwatch_wrapped)'"""


def _fish(commands: list[_Command]) -> Iterator[str]:
    def literal(text: str) -> str:
        return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"

    def offer(value: _Value) -> str:
        return ("-F" if value.files else "-f") + (f" -a {literal(' '.join(value.words))}" if value.words else "")

    yield _FISH_START % {"default": DEFAULT_COMMAND, "names": " ".join(COMMANDS), "wrapper": _WRAPPER}
    for name, options, operand in commands:
        yield f"complete -c ebwatch -n 'test (count (commandline -opc)) = 1' -a {name} -d {literal(COMMANDS[name])}"
        start = f"complete -c ebwatch -n '__ebwatch_is {name}'"
        for flags, text, value in options:
            spelled = " ".join(f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in flags)
            yield f"{start} {spelled} -d {literal(text)}" + (f" -r {offer(value)}" if value else "")
        if operand:
            yield f"{start} {offer(operand)}"
