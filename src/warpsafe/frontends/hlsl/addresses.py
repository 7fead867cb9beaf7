"""Finds the misaligned addresses in byte-address buffers.

Slang divides each address by the element's size, which rounds it down. Where the division is left in the SPIR-V, its
dividend is the address. Where Slang has worked it out, the address is still in the HLSL that Slang can write.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from warpsafe.frontends.spirv import binary
from warpsafe.frontends.spirv.binary import Instruction

ALIGNMENT = 4
LINE = re.compile(r'#line (\d+)(?: "(.*)")?')
BUFFER = re.compile(r"ByteAddressBuffer\s+(\w+)")
CALL = re.compile(r"\b(\w+)(?:\[[^.;]*\])?\)?\.(?:Load|Store|Interlocked)\w*(?:<[^>]*>)?\((?:int\()?(\d+)U?[,)]")

Addresses = defaultdict[tuple[str, int], list[int]]  # by file and line


def with_odd_bytes(
    code: Sequence[Instruction], buffers: set[int], new_ids: Iterator[int], as_hlsl: Callable[[], str]
) -> Iterator[Instruction]:
    """Follows a pointer into one of `buffers` by a `ByteOffset`, where its address may have lost some bytes."""
    made = {each.result: each for each in code if each.result}
    constants = cache(lambda: _constant_addresses(as_hlsl()))
    pointers = set(buffers)
    place = ("", 0)
    added: list[Instruction] = []
    for each in code:
        if each.name == "Line":
            place = binary.string(made[each.operands[0]].operands), each.operands[1]
        if each.name != "AccessChain" or each.operands[0] not in pointers:
            yield each
            continue
        pointers.add(each.result)
        size = _size(made[made[each.type].operands[1]], made)
        index = made[each.operands[-1]]
        alignment = min(size, ALIGNMENT)
        address = index.operands[0] if size and index.name == "UDiv" else 0
        if size and index.name == "Constant":
            odd = [x for x in constants()[place] if x // size == index.operands[0] and x % alignment]
            if odd:
                address = next(new_ids)
                added.append(index._replace(result=address, operands=(odd[0],)))
        if address:
            word = each._replace(result=next(new_ids))
            yield word
            yield each._replace(name="ByteOffset", operands=(word.result, address, alignment))
        else:
            yield each
    yield from added  # constants belong outside functions


def _size(type: Instruction, made: dict[int, Instruction]) -> int:
    """Of a scalar or vector, in bytes; zero for anything else."""
    if type.name == "TypeVector":
        return type.operands[1] * _size(made[type.operands[0]], made)
    return type.operands[0] // 8 if type.name in ("TypeInt", "TypeFloat") else 0


def _constant_addresses(hlsl: str) -> Addresses:
    addresses: Addresses = defaultdict(list)
    buffers = set(BUFFER.findall(hlsl))
    file = ""
    number = 0
    for line in hlsl.splitlines():
        number += 1
        if directive := LINE.match(line):
            file = (directive[2] or file).replace("\\\\", "\\")
            number = int(directive[1]) - 1
        addresses[file, number] += (int(address) for name, address in CALL.findall(line) if name in buffers)
    return addresses
