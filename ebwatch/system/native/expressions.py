"""Evaluate the DWARF expressions that occur in unwinding rules."""

from __future__ import annotations

import operator
from typing import Callable

from ebwatch.system.native.libdw import Expression

_DEREF, _PLUS_CONSTANT, _IN_REGISTER, _REGISTER_PLUS, _FRAME_ADDRESS, _IS_VALUE = 0x06, 0x23, 0x90, 0x92, 0x9C, 0x9F
_CONSTANTS, _LITERALS, _REGISTERS_PLUS = range(0x08, 0x12), range(0x30, 0x50), range(0x70, 0x90)
_BINARY: dict[int, Callable[[int, int], int]] = {
    0x1A: operator.and_,
    0x1C: operator.sub,
    0x1E: operator.mul,
    0x22: operator.add,
    0x24: lambda value, bits: value << min(bits, 64),
    0x2A: operator.ge,
}


def evaluate(
    expression: Expression, registers: dict[int, int], read_word: Callable[[int], int], frame_address: int = 0
) -> int:
    """Raises LookupError if it needs a register, a word or an operation that is not known."""
    values: list[int] = []
    for operation, first, second in expression:
        if operation == _FRAME_ADDRESS:
            value = frame_address
        elif operation in (_REGISTER_PLUS, _IN_REGISTER):
            value = registers[first] + second
        elif operation in _REGISTERS_PLUS:
            value = registers[operation - _REGISTERS_PLUS.start] + first
        elif operation in _LITERALS:
            value = operation - _LITERALS.start
        elif operation in _CONSTANTS:
            value = first
        elif operation == _PLUS_CONSTANT:
            value = values.pop() + first
        elif operation == _DEREF:
            value = read_word(values.pop())
        elif operation == _IS_VALUE:
            break
        else:
            right = values.pop()
            value = _BINARY[operation](values.pop(), right)
        values.append(value % (1 << 64))
    return values.pop()


def saved_register(
    expression: Expression, registers: dict[int, int], read_word: Callable[[int], int], frame_address: int
) -> int:
    result = evaluate(expression, registers, read_word, frame_address)
    return result if expression[-1][0] in (_IS_VALUE, _IN_REGISTER) else read_word(result)
