"""Copies of running threads' stacks. The kernel makes them in a timer interrupt, so no thread stops."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import itertools
import mmap
import os
import struct
import time
from collections.abc import Iterator, Sequence

from ebwatch.system.native.copies import ARCHITECTURES, MACHINE, StackCopy

SAMPLES = 7
_MOST_AT_ONCE = 64
_STACK_BYTES = 32 * 1024
_BUFFER_BYTES = 128 * 1024  # a user may lock 516 KiB for each CPU; holds three samples
_PERIOD_NANOSECONDS = 1_900_000  # of CPU time; short, because a loop of system calls is seldom in user mode
_SOFTWARE, _CPU_CLOCK, _SAMPLE_REGISTERS_AND_STACK = 1, 0, 1 << 12 | 1 << 13
_USER_MODE_ONLY = 1 << 5 | 1 << 6
_CLOSE_ON_EXEC, _DISABLE, _SAMPLE_RECORD, _ABI_64 = 8, 0x2401, 9, 2
_HEAD_OFFSET, _TAIL_OFFSET = 1024, 1032


def open_event(tid: int) -> int:
    architecture = ARCHITECTURES[MACHINE]
    attributes = ctypes.create_string_buffer(96)
    fields = (_SOFTWARE, len(attributes), _CPU_CLOCK, _PERIOD_NANOSECONDS, _SAMPLE_REGISTERS_AND_STACK)
    struct.pack_into("IIQQQ8xQ", attributes, 0, *fields, _USER_MODE_ONLY)
    struct.pack_into("QI", attributes, 80, sum(1 << number for number in architecture.perf_registers), _STACK_BYTES)
    number, *arguments = map(ctypes.c_long, (architecture.perf_event_open, tid, -1, -1, _CLOSE_ON_EXEC))
    fd = int(ctypes.CDLL(None, use_errno=True).syscall(number, attributes, *arguments))
    if fd < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return fd


class _Sampler:
    """The perf event of one thread, and the ring buffer that the kernel fills for it."""

    def __init__(self, tid: int) -> None:
        self._fd = open_event(tid)
        try:
            self._buffer = mmap.mmap(self._fd, mmap.PAGESIZE + _BUFFER_BYTES)
        except OSError:
            os.close(self._fd)
            raise
        self._tail = 0

    def read(self) -> Iterator[StackCopy]:
        (head,) = struct.unpack_from("Q", self._buffer, _HEAD_OFFSET)
        if head == self._tail:
            return
        start = mmap.PAGESIZE + self._tail % _BUFFER_BYTES
        records = (self._buffer[start:] + self._buffer[mmap.PAGESIZE : start])[: head - self._tail]
        self._tail = head
        self._buffer[_TAIL_OFFSET : _TAIL_OFFSET + 8] = struct.pack("Q", head)
        while records:
            kind, _, size = struct.unpack_from("IHH", records)
            if kind == _SAMPLE_RECORD and (copy := _parse_sample(records[8:size])):
                yield copy
            records = records[max(size, 8) :]

    def close(self) -> None:
        fcntl.ioctl(self._fd, _DISABLE)  # a child between fork and exec may still hold the descriptor
        self._buffer.close()
        os.close(self._fd)


def _parse_sample(sample: bytes) -> StackCopy | None:
    if struct.unpack_from("Q", sample) != (_ABI_64,):
        return None
    numbers = [dwarf for _, dwarf in sorted(ARCHITECTURES[MACHINE].perf_registers.items())]
    layout = struct.Struct(f"8x{len(numbers)}QQ")
    *values, reserved = layout.unpack_from(sample)
    filled = struct.unpack_from("Q", sample, layout.size + reserved)[0] if reserved else 0
    return StackCopy(dict(zip(numbers, values)), sample[layout.size : layout.size + filled])


def denial(tid: int) -> str | None:
    """Why that thread cannot be sampled, if it cannot."""
    try:
        _Sampler(tid).close()
    except OSError as error:
        return error.strerror
    return None


def sample(tids: Sequence[int], deadline: float) -> dict[int, list[StackCopy]]:
    """Up to SAMPLES copies for each thread. One that gets no CPU time before the deadline has none."""
    copies: dict[int, list[StackCopy]] = {tid: [] for tid in tids}
    waiting, active = list(copies), dict[int, _Sampler]()
    try:
        while (waiting or active) and time.monotonic() < deadline:
            while waiting and len(active) < _MOST_AT_ONCE:
                try:
                    active[waiting[0]] = _Sampler(waiting[0])
                except OSError as error:
                    if active and error.errno == errno.EPERM:
                        break  # the memory that may be locked is used up, until another thread is done
                waiting.pop(0)
            if active:
                time.sleep(0.02)
            for tid, sampler in list(active.items()):
                copies[tid].extend(itertools.islice(sampler.read(), 1))  # one in each round spreads them over time
                if len(copies[tid]) >= SAMPLES:
                    active.pop(tid).close()
    finally:
        for sampler in active.values():
            sampler.close()
    return {tid: taken for tid, taken in copies.items() if taken}
