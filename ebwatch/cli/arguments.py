"""The commands and their options."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

from ebwatch import __version__
from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import hide_urls, mask_secrets

COMMANDS = {
    "watch": "Follow builds in a dashboard, or as one line for each event. This is the default.",
    "status": "Take one look and print it.",
    "report": "Print Markdown to paste into a bug report.",
    "compare": "Show the tests that newly fail in build B, still fail, or are fixed since A.",
    "history": "List what was built or failed, and suggest what to ask Slurm for.",
    "run": "Start a build and watch it: ebwatch run [OPTIONS] -- eb ...",
    "doctor": "Say what can and cannot be seen on this node, and the remedy.",
    "demo": "Watch a small real build that hangs. It needs no EasyBuild.",
    "agent": "The far end of --host and --slurm, which start it themselves.",
    "completion": "Print the script that makes Tab complete ebwatch's commands and options.",
}
DEFAULT_COMMAND = "watch"
SHELLS = ("bash", "zsh", "fish")
_TARGETS = """\
A TARGET is a log file, an eb-* directory or a glob. With none, ebwatch finds
every build of this user on this node."""
_HISTORY_TARGETS = """\
A TARGET is an install prefix, a log file, an eb-* directory or a glob. With
none, ebwatch looks where eb would install and log, and asks sacct."""
_COMPARE_TARGETS = """\
A is the earlier build, and B the later. Each is an eb-* directory, a log file,
a JUnit report or a folder of them, saved evidence, an installation directory,
or the name of a package in the history."""
_EXAMPLES = {
    "watch": (
        "ebwatch",
        "ebwatch /tmp/eb-*/easybuild-run_cmd-*.log --stall-after 30m",
        "ebwatch --headless --webhook https://example.org/hook",
        "ebwatch --slurm",
        "ebwatch status --json --host 'node[01-16]'",
        "ebwatch run -- eb PyTorch-2.1.2-foss-2023a.eb --robot",
    ),
    "status": (
        "ebwatch status",
        "ebwatch status /tmp/eb-abcd1234 --stall-after 5m",
        "ebwatch status --json | jq -r '.builds[].state'",
    ),
    "report": (
        "ebwatch report > report.md",
        "ebwatch report /tmp/eb-abcd1234",
        "ebwatch report --pid 12345",
    ),
    "compare": (
        "ebwatch compare old.log new.log",
        "ebwatch compare PyTorch/2.1.2-foss-2023a /tmp/eb-abcd1234",
        "ebwatch compare old.log.gz pytorch/test/test-reports --json",
    ),
    "history": (
        "ebwatch history --since 12h",
        "ebwatch history --package PyTorch",
        "ebwatch history /apps/easybuild --json",
    ),
    "run": (
        "ebwatch run -- eb PyTorch-2.1.2-foss-2023a.eb --robot",
        "ebwatch run --headless --webhook https://example.org/hook -- eb GCC-13.2.0.eb",
    ),
    "doctor": (
        "ebwatch doctor",
        "ebwatch doctor --send-test --webhook https://example.org/hook",
    ),
    "demo": (
        "ebwatch demo",
        "ebwatch demo --theme light",
        "ebwatch demo --headless --exit-on-stall",
    ),
    "completion": (
        'eval "$(ebwatch completion bash)"  # in ~/.bashrc',
        'eval "$(ebwatch completion zsh)"   # in ~/.zshrc, after compinit',
        "ebwatch completion fish | source   # in ~/.config/fish/config.fish",
    ),
}
_EXIT_STATUS = {
    "watch": "0 well, 1 failed, died or cancelled, 2 wrong use,\n  3 stalled (with --exit-on-stall)",
    "status": "0 well, 1 failed, died or cancelled,\n  2 wrong use or an unreachable node, 3 stalled",
    "compare": "0 no test newly fails, 1 some do, 2 wrong use,\n  3 none so far, but B's tests did not reach their end",
    "run": "that of the build",
}


class _Parser(argparse.ArgumentParser):
    """Raises UsageError, without the secrets that argparse would quote."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{mask_secrets(hide_urls(message))}. See `{self.prog} --help`")


def _description(command: str) -> str:
    if command != DEFAULT_COMMAND:
        return COMMANDS[command]
    listing = "\n".join(f"  {name:<12}{text}" for name, text in COMMANDS.items())
    return f"Where is the EasyBuild build, is it stuck, and why?\n\ncommands:\n{listing}"


def _epilog(command: str, takes_targets: bool) -> str:
    parts = [_TARGETS] if takes_targets else []
    if command == "history":
        parts.append(_HISTORY_TARGETS)
    if command == "compare":
        parts.append(_COMPARE_TARGETS)
    if command in _EXAMPLES:
        parts.append("\n  ".join(("examples:", *_EXAMPLES[command])))
    if command in _EXIT_STATUS:
        parts.append(f"exit status: {_EXIT_STATUS[command]}")
    return "\n\n".join(parts)


def make_parser(command: str) -> argparse.ArgumentParser:
    takes_targets = command in ("watch", "status", "report")
    parser = _Parser(
        prog="ebwatch" if command == "watch" else f"ebwatch {command}",
        description=_description(command),
        epilog=_epilog(command, takes_targets),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(command=command)
    add = parser.add_argument
    if command == "completion":
        add("shell", choices=SHELLS, help="the shell to write the script for")
        return parser
    if command == "agent":
        return parser
    add("--version", action="version", version=f"ebwatch {__version__}")
    add("--config", metavar="FILE", help="read settings from FILE (default: ~/.config/ebwatch/config.yaml)")
    add("--json", action="store_true", help="print JSON")
    if command == "compare":
        parser.usage = "%(prog)s [--json] [--config FILE] A B"
        add("targets", nargs="*", metavar="TARGET", help="A and B")
        return parser
    if command == "history":
        add("targets", nargs="*", metavar="TARGET", help="an install prefix, a log file, an eb-* directory or a glob")
        add("--since", metavar="DURATION", help="list only what ended in this time, such as 12h or 7d")
        add("--package", metavar="GLOB", help="list only these packages, and suggest what to ask Slurm for")
        return parser
    _add_monitoring_options(parser, command, takes_targets)
    return parser


def _add_monitoring_options(parser: argparse.ArgumentParser, command: str, takes_targets: bool) -> None:
    keeps_watching = command in ("watch", "run", "demo")
    add = parser.add_argument
    if takes_targets:
        add("targets", nargs="*", metavar="TARGET", help="a log file, an eb-* directory or a glob")
        add("--pid", type=int, action="append", default=[], help="watch this process; repeats")
        add("--host", action="append", default=[], metavar="NAME", help="watch NAME or node[01-16] by ssh; repeats")
        add("--slurm", action="store_true", help="watch the builds in all your Slurm jobs")
        add("--remote-command", metavar="COMMAND", help="what runs ebwatch on a node (default: the same path as here)")
    if command != "doctor":
        add("--metrics-file", metavar="FILE", help="keep Prometheus metrics in FILE, for node_exporter")
        add("--debug-log", metavar="FILE", help="append to FILE what was read and why each verdict was given")
    add("--stall-after", metavar="DURATION", help="how long an idle build may make no progress (default: 15m)")
    add("--busy-stall-after", metavar="DURATION", help="the same for one that only burns CPU (default: 2h)")
    add("--no-read-memory", dest="read_memory", action="store_const", const=False, help="never read a process's memory")
    add("--webhook", action="append", metavar="URL", help="send alerts to URL; repeats")
    if keeps_watching or command == "doctor":
        add("--on-event", metavar="COMMAND", help="run COMMAND in a shell for each event, with its JSON on stdin")
        add("--heartbeat", metavar="URL", help="ping URL at once and then regularly, while ebwatch lives")
        add("--heartbeat-every", metavar="DURATION", help="the time between pings (default: 1m)")
        add("--ca-file", metavar="FILE", help="also trust the certificates in FILE when sending alerts")
    if command == "doctor":
        add("--send-test", action="store_true", help="try each alert channel; exit with status 1 if one fails")
        add("--send-waiting", action="store_true", help="send the alerts that earlier watchers could not deliver")
    if keeps_watching:
        add("--headless", action="store_true", help="print one line for each event instead of the dashboard")
        add("--no-steps", action="store_true", help="do not print the step events")
        add("--theme", metavar="NAME", help="a built-in theme or a YAML file")
        add("--exit-on-stall", action="store_true", help="exit with status 3 at the first stall")
        add("--kill-stalled-after", metavar="DURATION", help="end an idle stuck test process with a known cause")
    if command in ("watch", "demo"):
        add("--forever", action="store_true", help="with --headless, stay when all builds have ended")


def _split_off_build(words: list[str]) -> tuple[list[str], list[str]]:
    """The options of `run`, and the command that it starts. With no options, `--` may be left out."""
    if "--" in words:
        at = words.index("--")
        return words[:at], words[at + 1 :]
    return (words, []) if words and words[0].startswith("-") else ([], words)


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    words = list(argv)
    command = words.pop(0) if words and words[0] in COMMANDS else DEFAULT_COMMAND
    build_command: list[str] = []
    if command == "run":
        words, build_command = _split_off_build(words)
    arguments = make_parser(command).parse_intermixed_args(words)
    if any(re.match(r"(?!file:)[\w+]+://", target) for target in getattr(arguments, "targets", ())):
        raise UsageError(
            "a TARGET is a file or directory, not a URL. Download a log first; give each webhook a --webhook"
        )
    arguments.build_command = build_command
    return arguments
