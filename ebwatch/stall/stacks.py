"""What stacks say: which are alike, which test they run, and in which call a thread is."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Frame, Stack
from ebwatch.samples import ThreadStack
from ebwatch.stall.frames import is_idle_helper, is_interpreter, is_runtime, plain_name
from ebwatch.stall.running_test import find_test_frame

_MAX_STACKS = 20
_NO_CALLS = ("??", "syscall", "start", "start_main", "start_call_main", "start_thread", "clone", "clone3")
_MPI_CALL = lazy_regex(r"MPIX?_[A-Z][a-z0-9_]+|mpi_[a-z0-9_]+_")


class Place(NamedTuple):
    """Where a thread is: the call that it is in, and the function that made it."""

    call: str | None  # into MPI, libc or another runtime, such as `MPI_Barrier`; None in the program's own code
    function: str | None  # the program's own function that made the call, such as `load_plugin`
    frame: Frame | None = None  # of that function
    share: float = 1.0  # of the looks at the thread that found it here

    @property
    def names(self) -> tuple[str | None, str | None]:
        """What two looks must share to be at the same place."""
        return self.call, self.function


def place_of(stack: ThreadStack) -> Place | None:
    """The place that most looks agree on. None if no frame has a name."""
    places = [place for place in map(place_in, stack.samples) if place is not None]
    if not places:
        return None
    names, count = Counter(place.names for place in places).most_common(1)[0]
    return next(place for place in places if place.names == names)._replace(share=count / len(stack.samples))


def place_in(frames: Sequence[Frame]) -> Place | None:
    """Of one look. Whatever lies within a call of MPI belongs to it, since its transports have many names."""
    in_mpi = [index for index, frame in enumerate(frames) if _is_mpi_call(frame)]
    start = in_mpi[-1] + 1 if in_mpi else 0
    own = next((index for index in range(start, len(frames)) if not is_runtime(frames[index])), len(frames))
    call = _mpi_name([frames[index] for index in in_mpi]) if in_mpi else _call_name(frames[:own], own < len(frames))
    caller = next((frame for frame in frames[own:] if frame.function != "??" and not is_runtime(frame)), None)
    if call is None and caller is None:
        return None
    return Place(call, caller.function if caller else None, caller)


def _is_mpi_call(frame: Frame) -> bool:
    return frame.library is not None and is_runtime(frame) and bool(_MPI_CALL.fullmatch(plain_name(frame)))


def _mpi_name(calls: Sequence[Frame]) -> str:
    """Fortran's `mpi_barrier_` is named as C's."""
    names = [plain_name(frame) for frame in reversed(calls)]
    return next((name for name in names if name.startswith("MPI")), f"MPI_{names[0][4:].rstrip('_').capitalize()}")


def _call_name(frames: Sequence[Frame], has_caller: bool) -> str | None:
    """The entry into the innermost library: `pthread_mutex_lock`, and not what it calls or the wrappers around it."""
    if frames and frames[-1].library is None and has_caller:
        return frames[-1].function  # of Python's standard library
    if frames and frames[0].function.startswith("runtime.") and not has_caller:
        return frames[0].function  # a thread of Go's own
    for library, in_library in itertools.groupby(frames, key=lambda frame: frame.library):
        if library is None:
            return next(in_library).function
        names = [plain_name(frame) for frame in in_library if not is_interpreter(frame) and library != "[vdso]"]
        if calls := [name for name in names if name not in _NO_CALLS]:
            return calls[-1]
    return None


def group_stacks(stacks: Sequence[ThreadStack]) -> tuple[Stack, ...]:
    """Those with a test come first, and the idle threads of libraries last. Otherwise the order stays."""
    owners: dict[tuple[Frame, ...], list[int]] = {}
    main_threads = set()
    for stack in stacks:
        if frames := _typical_frames(stack):
            owners.setdefault(frames, []).append(stack.pid)
            if stack.tid == stack.pid:
                main_threads.add(frames)
    groups = [
        Stack(tuple(dict.fromkeys(pids)), len(pids), frames, find_test_frame(frames)) for frames, pids in owners.items()
    ]
    groups.sort(key=lambda one: (one.test_frame is None, one.frames not in main_threads and is_idle_helper(one.frames)))
    return tuple(groups[:_MAX_STACKS])


def _is_at(frames: Sequence[Frame], place: Place) -> bool:
    found = place_in(frames)
    return found is not None and found.names == place.names


def _typical_frames(stack: ThreadStack) -> tuple[Frame, ...]:
    """Of a running thread: the outer frames that the looks at its usual place have in common."""
    place = place_of(stack)
    usual = [one for one in stack.samples if place and _is_at(one, place)]
    if not usual:
        return stack.samples[0] if stack.samples else ()
    longest = max(usual, key=len)
    # A look that was cut short, as in code without unwinding rules, says nothing about the outer frames.
    complete = [one for one in usual if one[-1] == longest[-1]]
    shared: list[Frame] = []
    for frames in zip(*map(reversed, complete)):
        if len({(frame.function, frame.library) for frame in frames}) > 1:
            break
        shared.append(frames[0])
    # Ranks that spin in one call are at different depths within it.
    end = next((index + 1 for index, frame in enumerate(shared) if _is_mpi_call(frame)), None)
    return tuple(reversed(shared[:end] if len(stack.samples) > 1 else shared))
