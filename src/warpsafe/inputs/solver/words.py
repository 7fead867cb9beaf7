"""Turns small private structs into 64-bit registers, so that the solver can follow what is kept in them.

`passes.promote` leaves a variable in memory if its accesses overlap, as those of bit-fields, unions and struct copies
do. Cooperative groups keep a tile's rank and size so.
"""

from collections.abc import Iterator

from warpsafe.ir import Address, Constant, Function, Instruction, Op, Register, Space, Type, Value, Variable
from warpsafe.passes.flow import Traffic
from warpsafe.passes.promote import accessed_type

WORD = Type.I64
MOST_BYTES = 256
BITS_OF = {1: Type.I8, 2: Type.I16, 4: Type.I32, 8: Type.I64}


def keep_in_words(function: Function, traffic: Traffic) -> bool:
    """Rewrites the function, and says whether anything changed."""
    refused = traffic.touched_by(lambda access: not _is_within_a_word(access))
    packed = {
        each
        for each in traffic.written - refused
        if each.space is Space.PRIVATE and each.initial is None and (each.size or MOST_BYTES + 1) <= MOST_BYTES
    }
    words: dict[tuple[Variable, int], Register] = {}

    def rewritten(access: Instruction) -> Iterator[Instruction]:
        address = access.args[0] if access in traffic.accesses else None
        if not (isinstance(address, Address) and address.variable in packed):
            yield access
            return
        index, offset = divmod(address.offset, WORD.size)
        word = words.setdefault((address.variable, index), Register(WORD, f"word{len(words)}", starts_unset=True))
        yield from _in_a_word(access, word, 8 * offset)

    for block in function.blocks if packed else ():
        block.instructions = [new for each in block.instructions for new in rewritten(each)]
    return bool(words)


def _is_within_a_word(access: Instruction) -> bool:
    address = access.args[0]
    if not isinstance(address, Address) or access.op not in (Op.LOAD, Op.STORE) or access.forgotten:
        return False
    size = accessed_type(access).size
    return address.offset % WORD.size + size <= WORD.size and 0 <= address.offset <= (address.variable.size or 0) - size


def _in_a_word(access: Instruction, word: Register, shift: int) -> list[Instruction]:
    steps: list[Instruction] = []

    def step(op: Op, result: Register | Type, *args: Value) -> Register:
        register = Register(result) if isinstance(result, Type) else result
        steps.append(Instruction(op, register, args, access.position))
        return register

    type = accessed_type(access)
    bits, count = BITS_OF[type.size], Constant(Type.I32, shift)
    as_own = Op.ZEXT if type is Type.BOOL else Op.MOVE
    if access.result:
        step(as_own, access.result, step(Op.ZEXT, bits, step(Op.LSHR, WORD, word, count)))
    else:
        placed = step(Op.SHL, WORD, step(Op.ZEXT, WORD, step(as_own, bits, access.args[1])), count)
        rest = step(Op.AND, WORD, word, Constant(WORD, WORD.mask & ~(bits.mask << shift)))
        step(Op.OR, word, rest, placed)
    return steps
