"""Shortcuts for tests of the parsers."""

import textwrap
from pathlib import Path

from ebwatch.parsers.log import LogParser

SAMPLE_LOGS = Path(__file__).resolve().parents[2] / "sample_logs"


def parse(text, finish=True, **options):
    parser = LogParser(**options)
    parser.feed(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
    if finish:
        parser.finish()
    assert parser.fault is None
    return parser


def counts(findings):
    """The counts that are not zero."""
    return {outcome: number for outcome, number in vars(findings.tests).items() if number}


def running(findings):
    return [(test.suite, test.name) for test in findings.running]


def failures(findings):
    return [(one.failure.suite, one.failure.test, one.failure.cause) for one in findings.failures]


def records(*messages, level="INFO"):
    """EasyBuild log records, one a second. A message may start with another level."""
    lines = []
    for second, message in enumerate(messages):
        prefix = "" if message.startswith(("ERROR ", "WARNING ", "DEBUG ")) else f"{level} "
        lines.append(f"== 2026-01-05 10:{second // 60:02}:{second % 60:02},000 easyblock.py:1 {prefix}{message}\n")
    return "".join(lines).encode()
