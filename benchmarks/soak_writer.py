"""Print a PyTorch-like test log: as many more tests as each line of stdin asks for.

Each request is answered on stderr once it is written. The log then ends inside a test, as it does in a hang.
"""

import sys
from datetime import datetime

SUITES = 400
TESTS_PER_SUITE = 650
TESTS = SUITES * TESTS_PER_SUITE
_RULE = "-" * 70


def outcome(number):
    return "FAIL" if number % 1733 == 1000 else "skipped 'CUDA not available'" if number % 11 == 0 else "ok"


def print_suite(suite, numbers):
    """Yield inside each test, and return whether any failed."""
    print(f"Running {suite} ... [{datetime.now()}]")
    print(f"Executing {['python', suite + '.py', '-v']} ... [{datetime.now()}]")
    failed = []
    for number in numbers:
        test = f"test_operator_{number:06}_cpu_float32 (__main__.TestPart{number // 100})"
        print(test, end=" ... ")
        yield
        print(outcome(number))
        if outcome(number) == "FAIL":
            failed.append(test)
    for test in failed:
        print(f"\n{'=' * 70}\nFAIL: {test}\n{_RULE}\nTraceback (most recent call last):")
        print(f'  File "{suite}.py", line 42, in {test.split()[0]}\n    self.assertEqual(expected, actual)')
        print("AssertionError: Tensor-likes are not close!")
    skipped = sum(outcome(number).startswith("skipped") for number in numbers)
    print(f"\n{_RULE}\nRan {len(numbers)} tests in 1500.000s\n")
    print(f"FAILED (failures={len(failed)}, skipped={skipped})" if failed else f"OK (skipped={skipped})")
    return bool(failed)


def print_log():
    suites, failures = [f"test_part_{index:03}" for index in range(SUITES)], []
    print("Selected tests: " + ", ".join(suites))
    for index, suite in enumerate(suites):
        if (yield from print_suite(suite, range(index * TESTS_PER_SUITE, (index + 1) * TESTS_PER_SUITE))):
            failures.append(f"{suite} failed!")
            print(failures[-1])
    print("\n".join(failures))


def main():
    log = print_log()
    for request in sys.stdin:
        for _ in range(int(request)):
            next(log, None)
        sys.stdout.flush()
        print("written", file=sys.stderr, flush=True)
    for _ in log:
        pass
    return 1


if __name__ == "__main__":
    sys.exit(main())
