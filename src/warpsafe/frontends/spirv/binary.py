"""Splits a SPIR-V binary into instructions."""

import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from warpsafe.frontends.spirv import opcodes
from warpsafe.frontends.spirv.problems import DamagedError, explain, require

BYTE_ORDERS = {b"\x03\x02\x23\x07": "<", b"\x07\x23\x02\x03": ">"}  # by how the magic number is written
HEADER_WORDS = 5


class Instruction(NamedTuple):
    name: str  # without the `Op`; a number, for an instruction that shaders are not known to use
    type: int  # the id of the result's type, or 0
    result: int  # or 0
    operands: tuple[int, ...]
    number: int  # counted from 1

    def damaged(self, error: Exception) -> DamagedError:
        return DamagedError(f"in instruction {self.number} (Op{self.name}), {explain(error)}")


def decode(content: bytes) -> list[Instruction]:
    require(len(content) % 4 == 0 and len(content) > 4 * HEADER_WORDS, "it is cut short")
    words = struct.unpack(f"{BYTE_ORDERS[content[:4]]}{len(content) // 4}I", content)
    instructions: list[Instruction] = []
    start = HEADER_WORDS
    while start < len(words):
        length, opcode = divmod(words[start], 1 << 16)
        has_type = opcode in opcodes.WITH_TYPE_AND_RESULT
        has_result = has_type or opcode in opcodes.WITH_RESULT
        id_count = has_type + has_result
        number = len(instructions) + 1
        require(id_count < length <= len(words) - start, f"instruction {number} is cut short")
        operands = start + 1 + id_count
        type = words[start + 1] if has_type else 0
        result = words[operands - 1] if has_result else 0
        name = opcodes.NAMES.get(opcode) or str(opcode)
        instructions.append(Instruction(name, type, result, words[operands : start + length], number))
        start += length
    return instructions


def version(content: bytes) -> tuple[int, int]:
    (word,) = struct.unpack(f"{BYTE_ORDERS[content[:4]]}I", content[4:8].ljust(4, b"\0"))
    return word >> 16, word >> 8 & 0xFF


def generator(content: bytes) -> int:
    """The number of the tool that wrote it, which naga puts in the half that is meant for its version."""
    (word,) = struct.unpack(f"{BYTE_ORDERS[content[:4]]}I", content[8:12])
    return int(word >> 16 or word)


def string(words: Sequence[int]) -> str:
    """The literal string that `words` start with."""
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")


def literal(text: str) -> tuple[int, ...]:
    """The words of a literal string."""
    encoded = text.encode()
    size = len(encoded) // 4 + 1
    return struct.unpack(f"<{size}I", encoded.ljust(4 * size, b"\0"))


def masked_operands(words: Sequence[int], counts: Mapping[int, int]) -> dict[int, Sequence[int]]:
    """Reads an optional mask: each bit that is set, with the `counts[bit]` words that belong to it."""
    mask = words[0] if words else 0
    start = 1
    operands = {}
    for bit in (1 << shift for shift in range(mask.bit_length()) if mask >> shift & 1):
        operands[bit] = words[start : start + counts.get(bit, 0)]
        start += counts.get(bit, 0)
    return operands
