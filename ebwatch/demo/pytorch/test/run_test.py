"""Run each suite in a process of its own, and report in the words of PyTorch 1.8."""

import signal
import subprocess
import sys
from datetime import datetime

SUITES = ("test_autograd", "test_nn", "test_tensorexpr")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run_suite(suite: str) -> int:
    say(f"Running {suite} ... [{datetime.now()}]")
    command = [sys.executable, f"{suite}.py", "-v"]
    say(f"Executing {command} ... [{datetime.now()}]")
    return subprocess.call(command)


def main() -> int:
    say(f"Selected tests: {', '.join(SUITES)}")
    failures = []
    for suite in SUITES:
        status = run_suite(suite)
        if status:
            cause = f" Received signal: {signal.Signals(-status).name}" if status < 0 else ""
            failures.append(f"{suite} failed!{cause}")
            say(failures[-1])
    for failure in failures:
        say(failure)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
