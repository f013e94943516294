"""Find the running test in a stack. A name is not enough: a test runner must have called the function."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Frame
from ebwatch.stall.frames import is_runtime

_PYTHON_RUNNER = lazy_regex(r"/(?:unittest2?/case|_pytest/(?:python|unittest)|nose2?/case|testtools/runtest)\.py$")
_RUNS_ONE_TEST = lazy_regex(r"/(?:unittest2?/case|_pytest/runner|nose2?/case|testtools/runtest)\.py$")
_PYTHON_RUNNER_PACKAGE = lazy_regex(r"/(?:unittest2?|_pytest|pluggy|nose2?|testtools)/")
_TEST_FILE = lazy_regex(r"(?:^|/)(?:test_[^/]*|[^/]*_tests?|tests)\.py$")
_RUST_RUNNER = lazy_regex(r"test::(?:__rust_begin_short_backtrace|run_test)")
_THREAD_NAME_BYTES = 15
_GO_TEST = lazy_regex(r"\.(?:Test|Fuzz)[^/]*$")
_GOOGLETEST_BODY = lazy_regex(r"(?:.*::)?(\w+)_Test(?:<.*>)?::TestBody")


def find_test_frame(frames: Sequence[Frame]) -> Frame | None:
    python = [frame for frame in frames if frame.library is None]
    return _python_test(python) or _rust_test(frames) or _go_test(frames) or _googletest(frames)


def is_within_test(frames: Sequence[Frame]) -> bool:
    """Also in its set-up, or in a wrapper that waits for the ranks that run the test function."""
    return find_test_frame(frames) is not None or any(_RUNS_ONE_TEST.search(frame.file or "") for frame in frames)


def _python_test(frames: Sequence[Frame]) -> Frame | None:
    """The outermost one: a test may call a helper whose name starts with `test` too."""
    runners = [index for index, frame in enumerate(frames) if _PYTHON_RUNNER.search(frame.file or "")]
    named = [
        frame
        for frame in reversed(frames[: runners[-1]] if runners else frames)
        if frame.function.startswith("test") and not _PYTHON_RUNNER_PACKAGE.search(frame.file or "")
    ]
    if not runners:
        # A child of a test, as in PyTorch's distributed tests, has no runner. Function and file must both say so.
        named = [one for one in named if one.function.startswith("test_") and _TEST_FILE.search(one.file or "")]
    named = [frame for frame in named if _TEST_FILE.search(frame.file or "") or not is_runtime(frame)]
    # PyTorch wraps its tests in functions such as `test_wrapper`, which live in the installed package.
    return next((frame for frame in named if "-packages/" not in (frame.file or "")), named[-1] if named else None)


def _rust_test(frames: Sequence[Frame]) -> Frame | None:
    """The thread has the test's name, cut to 15 bytes. A frame that agrees with it gives the whole name."""
    runner = next((index for index, frame in enumerate(frames) if _RUST_RUNNER.match(frame.function)), None)
    if runner is None:
        return None
    thread = frames[-1] if frames[-1].library == "[thread]" else None
    own = [frame for frame in reversed(frames[:runner]) if not is_runtime(frame) and "::" in frame.function]
    own.sort(key=lambda frame: frame.function.endswith("}"))  # closures last
    for frame in own:
        name = frame.function.partition("::")[2].partition("::{")[0]  # as the runner prints it, without the crate
        if thread is None or name.encode()[:_THREAD_NAME_BYTES] == thread.function.encode():
            return frame
    if thread is not None and len(thread.function.encode()) >= _THREAD_NAME_BYTES:
        return replace(thread, function=f"{thread.function}...")
    return thread


def _go_test(frames: Sequence[Frame]) -> Frame | None:
    """Not one that only waits for its turn."""
    if any(frame.function == "testing.(*T).Parallel" for frame in frames):
        return None
    called = (frame for frame, caller in zip(frames, frames[1:]) if caller.function == "testing.tRunner")
    return next((frame for frame in called if _GO_TEST.search(frame.function)), None)


def _googletest(frames: Sequence[Frame]) -> Frame | None:
    return next((frame for frame in frames if _GOOGLETEST_BODY.fullmatch(frame.function)), None)
