"""Find a function's local variables in a sleeping Python thread, without knowing the interpreter's frame layout.

Locals lie side by side in every version, and the thread's C stack points into their frame. So the memory around
each such pointer is searched for a run of objects that only one function of EasyBuild has.
"""

from __future__ import annotations

from collections.abc import Iterator

from ebwatch.system.memory import WORD, Memory

_STACK_WORDS = 1024
_WINDOW = 2048
_TAG_BITS = 3  # from Python 3.14, a local may carry a tag in its lowest bits


def locals_at(memory: Memory, address: int, count: int) -> tuple[int, ...]:
    return tuple(word & ~_TAG_BITS for word in memory.words(address, count))


def candidate_slots(memory: Memory, stack_pointer: int) -> Iterator[tuple[int, int]]:
    """Addresses that may hold a local, each with the object that it points at. Nearer frames come first."""
    seen = set()
    for pointer in memory.words(stack_pointer, _STACK_WORDS):
        if pointer < 1 << 16 or pointer % WORD or abs(pointer - stack_pointer) < 1 << 16:
            continue
        middle = pointer - pointer % _WINDOW
        for window in (middle - _WINDOW, middle, middle + _WINDOW):
            if window not in seen:
                seen.add(window)
                for index, value in enumerate(locals_at(memory, window, _WINDOW // WORD)):
                    if value > 1 << 16:
                        yield window + index * WORD, value
