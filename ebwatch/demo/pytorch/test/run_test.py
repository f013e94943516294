"""Run each suite in a process of its own, with the options and in the words of PyTorch 1.8.

The tests also run this on EasyBuild's Python, so it keeps to Python 3.6.
"""

import argparse
import signal
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from typing import Sequence  # noqa: UP035

DIRECTORY = Path(__file__).resolve().parent
SUITES = sorted(path.stem for path in DIRECTORY.glob("test_*.py"))


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run_suite(suite: str, arguments: Sequence[str]) -> int:
    say(f"Running {suite} ... [{datetime.now()}]")
    command = [sys.executable, f"{suite}.py", *arguments]
    say(f"Executing {command} ... [{datetime.now()}]")
    return subprocess.call(command, cwd=str(DIRECTORY))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("-v", "--verbose", action="store_true")
    parser.add_argument("-i", "--include", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("-x", "--exclude", nargs="+", choices=SUITES, default=[])
    parser.add_argument("--continue-through-error", action="store_true")
    parser.add_argument("for_unittest", nargs="*")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    suites = [suite for suite in options.include if not suite.startswith(tuple(options.exclude))]
    say(f"Selected tests: {', '.join(suites)}")
    failures = []
    for suite in suites:
        status = run_suite(suite, options.for_unittest + (["-v"] if options.verbose else []))
        if status:
            cause = f" Received signal: {signal.Signals(-status).name}" if status < 0 else ""
            failures.append(f"{suite} failed!{cause}")
            if not options.continue_through_error:
                raise RuntimeError(failures[-1])
            say(failures[-1])
    for failure in failures:
        say(failure)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
