"""Walk a copied stack by the files' unwinding rules. Where there is no rule, the stack ends: nothing is guessed."""

from __future__ import annotations

import contextlib
import struct

from ebwatch.system.native import frame_pointer
from ebwatch.system.native.code import AddressSpace
from ebwatch.system.native.copies import ARCHITECTURES, MACHINE, PC, StackCopy
from ebwatch.system.native.expressions import evaluate, saved_register
from ebwatch.system.native.libdw import Rule

_MAX_FRAMES = 200
_ADDRESS_MASK = (1 << 48) - 1  # aarch64 may sign a return address in the bits above


class Unwinder:
    """Unwinds one copy of a stack."""

    def __init__(self, space: AddressSpace, copy: StackCopy) -> None:
        self._space, self._copy, self._architecture = space, copy, ARCHITECTURES[MACHINE]
        self._base = copy.registers[self._architecture.stack_pointer]

    def addresses(self) -> list[int]:
        """One within each function that is under way, innermost first."""
        return self._walk(self._copy.registers, self._copy.registers[PC])

    def _walk(self, registers: dict[int, int], address: int) -> list[int]:
        addresses = [address]
        while len(addresses) < _MAX_FRAMES and (rule := self._rule(address)):
            try:
                caller = self._caller(rule, registers)
            except LookupError:
                return addresses + self._past_missing_frame_pointer(rule, registers, address)
            if caller == registers or not caller[PC]:
                break
            registers = caller
            # A return address may be the first of the next function.
            address = registers[PC] if rule.is_signal_frame else registers[PC] - 1
            addresses.append(address)
        return addresses

    def _rule(self, address: int) -> Rule | None:
        located = self._space.locate(address)
        return located[0].rule(located[1]) if located else None

    def _read_word(self, address: int) -> int:
        if not 0 <= address - self._base <= len(self._copy.memory) - 8:
            raise IndexError(address)
        return int(struct.unpack_from("Q", self._copy.memory, address - self._base)[0])

    def _caller(self, rule: Rule, registers: dict[int, int]) -> dict[int, int]:
        # The rule for a jump into a library uses the program counter, by the number of the return address.
        frame_address = evaluate(
            rule.frame_address, {rule.return_register: registers[PC], **registers}, self._read_word
        )
        caller = {one: registers[one] for one in self._architecture.preserved if one in registers}
        for register, expression in rule.saved.items():
            caller.pop(register, None)
            with contextlib.suppress(LookupError):
                caller[register] = saved_register(expression, registers, self._read_word, frame_address)
        caller[self._architecture.stack_pointer] = frame_address
        caller[PC] = caller.pop(rule.return_register) & _ADDRESS_MASK
        return caller

    def _past_missing_frame_pointer(self, rule: Rule, registers: dict[int, int], address: int) -> list[int]:
        """A stack also holds return addresses of finished calls, so callers count only if they lead to its start."""
        if MACHINE != "x86_64" or self._architecture.frame_pointer in registers:
            return []
        if rule.return_register not in rule.saved:
            return []
        stack_pointer = registers[self._architecture.stack_pointer]
        memory = self._copy.memory[stack_pointer - self._base :]
        for candidate in frame_pointer.candidates(self._space, address, stack_pointer, memory):
            callers = self._walk({**registers, self._architecture.frame_pointer: candidate}, address)[1:]
            if len(callers) == _MAX_FRAMES - 1 or (callers and self._is_outermost(callers[-1])):
                return callers
        return []

    def _is_outermost(self, address: int) -> bool:
        rule = self._rule(address)
        return rule is not None and rule.return_register not in rule.saved
