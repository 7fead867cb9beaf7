"""Which bits of a result are undefined, given those of its operands. The rules are MemorySanitizer's.

They follow single bits through the bitwise operations, and through shifts by a defined count. Elsewhere they may mark
a bit that no value of the undefined bits could change.
"""

from typing import TYPE_CHECKING

from cython import address, cast

if TYPE_CHECKING:
    from warpsafe.engine.core.arithmetic import compute
    from warpsafe.engine.core.c import u64
    from warpsafe.ir.ops import Op


def spread(op: int, bits: int, operand_bits: int, x: u64, y: u64, open_x: u64, open_y: u64) -> u64:
    """`open_x` and `open_y` have the undefined bits of the first two operands. At least one is set."""
    every, either = ~cast(u64, 0) >> (64 - bits), open_x | open_y
    if op == Op.FREEZE:
        return 0
    if op in (Op.MOVE, Op.ZEXT, Op.XOR, Op.UNDEFINED_IF):
        return either & every
    if op == Op.AND:  # a defined zero settles the bit, as the false does in `false && x`
        return either & (x | open_x) & (y | open_y)
    if op == Op.OR:
        return either & (~x | open_x) & (~y | open_y)
    if op in (Op.SEXT, Op.SHL, Op.LSHR, Op.ASHR, Op.REVERSE) and not open_y:
        compute(op, bits, operand_bits, address(either), address(open_x), address(y), address(y), 1)
        return either
    if op == Op.MUL and not (x | open_x and y | open_y):  # not so for floats, where garbage may be a NaN
        return 0
    if op in (Op.ADD, Op.SUB, Op.MUL):  # a carry moves only upward
        return (either | (0 - either)) & every
    if op in (Op.EQ, Op.NE) and (x ^ y) & ~either:
        return 0
    return every
