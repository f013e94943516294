"""Group identical stacks, and find the test's own frame in them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ebwatch.model import Frame, Stack

_MAX_STACKS = 20


def _test_frame(frames: Sequence[Frame]) -> Frame | None:
    """The outermost one: a test may call a helper whose name starts with `test` too."""
    own = (
        frame
        for frame in reversed(frames)
        if "/unittest/" not in (frame.file or "") and "/_pytest/" not in (frame.file or "")
    )
    named = [frame for frame in own if frame.function.startswith("test")]
    # PyTorch wraps its tests in functions such as `test_wrapper`, which live in the installed package.
    return next((frame for frame in named if "-packages/" not in (frame.file or "")), named[-1] if named else None)


def group_stacks(threads_by_pid: Mapping[int, Sequence[tuple[Frame, ...]]]) -> tuple[Stack, ...]:
    """Those with a test come first, and otherwise the order stays."""
    owners: dict[tuple[Frame, ...], list[int]] = {}
    for pid, threads in threads_by_pid.items():
        for frames in filter(None, threads):
            owners.setdefault(frames, []).append(pid)
    stacks = (
        Stack(tuple(dict.fromkeys(pids)), len(pids), frames, _test_frame(frames)) for frames, pids in owners.items()
    )
    return tuple(sorted(stacks, key=lambda stack: stack.test_frame is None))[:_MAX_STACKS]
