"""Where each way that EasyBuild runs a command keeps its output. `locate` holds only if eb slept through it."""

from __future__ import annotations

import functools
from typing import NamedTuple, Protocol

from ebwatch.follow.eb_memory.frames import candidate_slots, locals_at
from ebwatch.follow.eb_memory.objects import BYTES_HEADER, Objects, Span
from ebwatch.system.memory import WORD
from ebwatch.system.syscalls import Syscall

_SLEEPS = ("clock_nanosleep", "nanosleep", "select", "pselect6")
_POLL_INTERVAL = 0.1
_NON_ASCII = bytes(range(128, 256))


class Located(NamedTuple):
    """Where the output lies in eb's memory."""

    span: Span  # the output from its first byte
    rest: bytes = b""  # what follows the span
    complete: bool = True


class Layout(Protocol):
    """One way in which EasyBuild collects a command's output."""

    def locate(self, objects: Objects, call: Syscall) -> Located | None: ...


def _holds(buffer: Span, address: int, count: int) -> bool:
    return buffer.address <= address and address + count <= buffer.address + buffer.length


class ReadAll:
    """5.x: one `read()` to the end of the output, which fills a bytes object that grows as needed."""

    def __init__(self) -> None:
        self._last: Span | None = None

    def locate(self, objects: Objects, call: Syscall) -> Located | None:
        if call.name != "read":
            return None
        _, address, count = call.arguments[:3]
        last = self._last or Span(0, 0)
        buffer = objects.bytes_at(last.address - BYTES_HEADER)
        if buffer is None or not _holds(buffer, address, count):
            # It has moved, and is no shorter than it was.
            nearby = objects.unfinished_bytes_before(address - last.length, reach=1 << 34)
            buffer = next((span for span in nearby if span.address + span.length >= address), None)
        if buffer is None or not _holds(buffer, address, count):
            self._last = None  # it may stem from a read during which eb did not sleep
            return None
        self._last = Span(buffer.address, address - buffer.address)
        return Located(self._last)


class Polling:
    """5.x, streaming or interactive: it sleeps and adds to the local `stdout`, two slots before the sleep's length."""

    def __init__(self) -> None:
        self._slot: int | None = None

    def locate(self, objects: Objects, call: Syscall) -> Located | None:
        if call.name not in _SLEEPS:
            return None
        if self._slot is None or self._output(objects, self._slot) is None:
            real = functools.cache(objects.real)
            slots = candidate_slots(objects.memory, call.stack_pointer)
            intervals = (slot for slot, value in slots if real(value) == _POLL_INTERVAL)
            self._slot = next((slot for slot in intervals if self._output(objects, slot)), None)
        span = self._output(objects, self._slot) if self._slot else None
        return Located(span) if span else None

    @staticmethod
    def _output(objects: Objects, interval_slot: int) -> Span | None:
        values = locals_at(objects.memory, interval_slot - 2 * WORD, 3)
        if len(values) < 3:
            return None
        stdout, stderr, interval = values
        if objects.real(interval) == _POLL_INTERVAL and objects.bytes_at(stderr):
            return objects.bytes_at(stdout)
        return None


class Chunked:
    """4.x: reads of a fixed size, each added, without its non-ASCII bytes, to the local `stdouterr`."""

    _READ_SIZES = (8192, 128)
    _LOCALS = 24  # between the command's text and the read size
    _CALLEE_WORDS = 256  # of the C stack, in which the buffered reader's variables lie

    def __init__(self, command: str | None) -> None:
        """`command` is None where the text that eb was given is not known."""
        self._command_start = None if command is None else command.strip().partition("\n")[0][:200].rstrip()
        self._slot: int | None = None

    def locate(self, objects: Objects, call: Syscall) -> Located | None:
        if call.name != "read":
            return None
        found = self._frame(objects, self._slot) if self._slot else None
        if found is None:
            integer = functools.cache(objects.integer)
            slots = candidate_slots(objects.memory, call.stack_pointer)
            sizes = (slot for slot, value in slots if integer(value) in self._READ_SIZES)
            self._slot = next((slot for slot in sizes if self._frame(objects, slot)), None)
            found = self._frame(objects, self._slot) if self._slot else None
        if found is None:
            return None
        read_size, collected = found
        chunk, complete = self._chunk(objects, call, read_size, collected)
        return Located(collected, chunk.translate(None, _NON_ASCII), complete)

    def _frame(self, objects: Objects, slot: int) -> tuple[int, Span] | None:
        """The read size and the output so far, if `slot` is the read size in the frame that runs this command."""
        values = locals_at(objects.memory, slot - self._LOCALS * WORD, self._LOCALS + 3)
        if len(values) < self._LOCALS + 3 or (read_size := objects.integer(values[self._LOCALS])) is None:
            return None
        header = self._string_header(objects, values[: self._LOCALS])
        if header is None or read_size not in self._READ_SIZES:
            return None
        strings = (objects.ascii_string(value, header) for value in values[self._LOCALS + 1 :])
        return next(((read_size, span) for span in strings if span), None)

    def _string_header(self, objects: Objects, values: tuple[int, ...]) -> int | None:
        """None unless these locals begin as eb's do: the process, the command, a directory and the start time."""
        # The frame of the function that reads holds the process and the read size too, beside the remains of old calls.
        for index in range(len(values) - 3):
            process, command, directory, start_time = values[index : index + 4]
            if objects.is_process(process) and objects.is_datetime(start_time):
                if self._command_start is None:
                    return objects.ascii_header(command) or objects.ascii_header(directory)
                return objects.string_header(command, self._command_start)
        return None

    def _chunk(self, objects: Objects, call: Syscall, read_size: int, collected: Span) -> tuple[bytes, bool]:
        """The part of the unfinished read that is certain, and whether that is all of it."""
        memory = objects.memory
        _, address, count = call.arguments[:3]
        stack = memory.words(call.stack_pointer, self._CALLEE_WORDS)
        pointers = {word - offset for word in stack for offset in (0, BYTES_HEADER)}
        chunks = {span for span in map(objects.bytes_at, pointers) if span and span.length == read_size}
        if len(chunks) != 1:
            return b"", False
        chunk = chunks.pop()
        # Python's buffered reader counts the bytes that it has and those that it lacks. Both are on the stack.
        lengths = {word for word in stack if word < read_size and read_size - word in stack}
        if chunk.address <= address < chunk.address + read_size:
            received = address - chunk.address
            if received and received not in lengths:
                return b"", False
            return memory.read(chunk.address, received), True
        # What is less than a block goes through the reader's own buffer, and is copied at once.
        block = 1 << (count - 1).bit_length() if count > 4096 else 4096
        buffer, filled = memory.read(address + count - block, block), block - count
        data = memory.read(chunk.address, read_size)
        possible = (n for n in sorted(lengths | {0}) if n >= filled and n > read_size - block)
        fits = [n for n in possible if data[:n].endswith(buffer[:filled])]
        if read_size < block and not filled:
            # Then the chunk is what was left over in the buffer, after the bytes that completed the chunks before.
            length = min(block, collected.length)
            before = memory.read(collected.address + collected.length - length, length)
            # A length of half the read size is on the stack twice: as what the reader has, and as what it lacks.
            fits = [n for n in fits if n and stack.count(n) >= (2 if 2 * n == read_size else 1)]
            fits = [n for n in fits if _follows(before, data[:n], buffer)]
        if not fits:
            return b"", False
        return data[: fits[0]], len(fits) == 1


def _follows(before: bytes, piece: bytes, buffer: bytes) -> bool:
    """Whether `buffer` starts with the end of `before`, and goes on with `piece`."""
    at = 0
    while (at := buffer.find(piece, at + 1)) > 0:
        if before.endswith(buffer[:at].translate(None, _NON_ASCII)):
            return True
    return False
