"""The calls of pytest, unittest and PyTorch's run_test.py that run one suite, or some of its tests."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.base.shell import quote
from ebwatch.parsers.runner_call import RunnerCall

_TEST_NAME = lazy_regex(r"(?!(?:setUp|tearDown)(?:Class|Module)$)\w+")
_METHOD = lazy_regex(rf"\w+\.{_TEST_NAME.pattern}")
_PYTEST_ID = lazy_regex(r"((?:\w+\.)*\w+)(\[.*\])?")
_PYTEST_SETTINGS = ("-c", "-o", "-p", "-W", "--config-file", "--override-ini", "--rootdir", "--confcutdir")
_BACKEND_PREFIX = lazy_regex(r"^(?:dist|-init)-[\w-]*/")
# Only run_test.py knows how to start these: with each backend, after building something, or without a file.
_NEEDS_RUNNER = ("distributed/", "cpp/", "test_cpp_extensions_", "test_autoload_", "test_openreg", "doctests")


def pytest_words(call: RunnerCall, suite: str, tests: Sequence[str]) -> list[str]:
    file = suite if suite.endswith((".py", ".pyx", ".txt", ".rst", ".md", ".ipynb")) else f"{suite}.py"
    ids = [found for test in tests if (found := _PYTEST_ID.fullmatch(test))]
    nodes = [f"{file}::{found[1].replace('.', '::')}{found[2] or ''}" for found in ids]
    if "--doctest-modules" in call.arguments or not nodes or len(nodes) < len(tests):
        nodes = [file]
    settings = call.options(*_PYTEST_SETTINGS, "--import-mode", switches=("--doctest-modules",))
    return [*(call.program or ("python", "-m", "pytest")), *settings, "-v", *map(quote, nodes)]


def unittest_words(call: RunnerCall, suite: str, tests: Sequence[str]) -> list[str]:
    program, methods = call.program or ("python", "-m", "unittest"), _methods(tests)
    names = [f"{suite}.{method}" for method in methods]
    if "discover" not in call.arguments:
        return [*program, "-v", *map(quote, names or [suite])]
    # Only discovery puts its start directory on the search path.
    return [*program, *call.arguments, *(f"-k {quote(f'*{name}')}" for name in names or [f"{suite}.*"])]


def pytorch_words(call: RunnerCall, suite: str, tests: Sequence[str]) -> list[str]:
    *python, runner = call.program or ("python", "test/run_test.py")
    suite, methods = _BACKEND_PREFIX.sub("", suite), _methods(tests)
    # With this set, the rerun would add to the reports from which a running build counts its failures.
    no_reports = ["EASYBUILD_WRITE_PYTORCH_TEST_REPORTS="] if call.has_saved_environment else []
    if methods and python and not suite.startswith(_NEEDS_RUNNER):
        return [*no_reports, *python, quote(os.path.join(os.path.dirname(runner), f"{suite}.py")), "-v", *methods]
    names = {test.partition(" ")[0].partition("[")[0].rpartition(".")[2] for test in tests}
    only = ["--", "-k", *names] if len(names) == 1 and all(map(_TEST_NAME.fullmatch, names)) else []
    return [*no_reports, *python, runner, "--verbose", "--include", quote(suite), *only]


def pytorch_exclusion(suite: str) -> str:
    """Most easyconfigs assign `excluded_tests`, and a second assignment would bring their bad suites back."""
    return f"locals().setdefault('excluded_tests', {{}}).setdefault('', []).append({_BACKEND_PREFIX.sub('', suite)!r})"


def _methods(tests: Sequence[str]) -> list[str]:
    """`Class.method` for each test, without its subtest. Empty unless all of them are such."""
    methods = list(dict.fromkeys(test.partition(" ")[0] for test in tests))
    return methods if all(map(_METHOD.fullmatch, methods)) else []
