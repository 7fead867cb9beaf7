"""Interval analysis (Cousot and Cousot, 1977), to show without running that signed arithmetic cannot overflow.

It follows ids, scalars and loop counters, which is what indices are made of. It knows nothing of data in memory, nor of
how two registers relate.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from warpsafe.ir import Block, Constant, Function, Instruction, Op, Register, Type, Value
from warpsafe.passes.graph import reverse_postorder
from warpsafe.passes.overflows import may_overflow


class SignedInterval(NamedTuple):
    """Of signed numbers, with both ends."""

    low: int
    high: int

    @staticmethod
    def of_type(type: Type) -> "SignedInterval":
        half = 1 << (type.bits - 1)
        return SignedInterval(-half, half - 1)

    def contains(self, other: "SignedInterval") -> bool:
        return self.low <= other.low and other.high <= self.high

    def joined(self, other: "SignedInterval") -> "SignedInterval":
        return SignedInterval(min(self.low, other.low), max(self.high, other.high))


Intervals = dict[Register, SignedInterval]  # a register that is left out may hold anything
Given = Callable[[Instruction], tuple[int, int] | None]  # what the launch says of an id or a load

# Each has its extremes where its operands have theirs.
MONOTONIC: dict[Op, Callable[..., int]] = {
    Op.MOVE: int,
    Op.SEXT: int,
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.SMIN: min,
    Op.SMAX: max,
}
# So have these, if no operand is negative.
MONOTONIC_FROM_ZERO: dict[Op, Callable[..., int]] = {Op.ZEXT: int, Op.UMIN: min, Op.UMAX: max}
SHIFTS = {Op.SHL: operator.lshift, Op.LSHR: operator.rshift, Op.ASHR: operator.rshift}
STRICT, ORDERINGS = (Op.SLT, Op.ULT), (Op.SLT, Op.ULT, Op.SLE, Op.ULE)


def possible_overflows(function: Function, given: Given) -> set[Instruction]:
    order = reverse_postorder(function.blocks[0])
    ranks = {block: rank for rank, block in enumerate(order)}
    at_start: dict[Block, Intervals] = {order[0]: {}}
    pending = {order[0]}
    possible = set[Instruction]()
    while pending:
        block = min(pending, key=ranks.__getitem__)
        pending.remove(block)
        known = dict(at_start[block])
        possible.update(each for each in block.instructions if not _fits(each, known, given) and may_overflow(each))
        for side, target in enumerate(block.successors):
            offered = known | _tested(block, known, is_taken=side == 0)
            old = at_start.get(target)
            new = offered if old is None else _merged(old, offered, widens=ranks[target] <= ranks[block])
            if new != old:
                at_start[target] = new
                pending.add(target)
    return possible


def _fits(instruction: Instruction, known: Intervals, given: Given) -> bool:
    """Whether its exact result is sure to fit its type. This also brings `known` past it."""
    if not (result := instruction.result):
        return True
    bounds = given(instruction)
    exact = SignedInterval(*bounds) if bounds else _exact(instruction, known)
    if exact and not result.type.is_float and SignedInterval.of_type(result.type).contains(exact):
        known[result] = exact
        return True
    known.pop(result, None)
    return False


def _exact(instruction: Instruction, known: Intervals) -> SignedInterval | None:
    op = instruction.op
    operands = [_interval(arg, known) for arg in instruction.args]
    if op is Op.SELECT:
        return operands[1].joined(operands[2])
    if op is Op.UNDEFINED_IF:
        return operands[0]
    if op is Op.AND:
        return min((SignedInterval(0, each.high) for each in operands if each.low >= 0), default=None)
    function = MONOTONIC.get(op)
    if not function and all(each.low >= 0 for each in operands):
        if op in (Op.UREM, Op.SREM):
            return SignedInterval(0, max(min(operands[0].high, operands[1].high - 1), 0))
        if op in (Op.UDIV, Op.SDIV) and operands[1].low > 0:
            function = operator.floordiv
        elif op in SHIFTS and operands[1].high < instruction.args[0].type.bits:
            function = SHIFTS[op]
        else:
            function = MONOTONIC_FROM_ZERO.get(op)
    if not function:
        return None
    corners = [function(*corner) for corner in product(*operands)]
    return SignedInterval(min(corners), max(corners))


def _interval(value: Value, known: Intervals) -> SignedInterval:
    if isinstance(value, Constant):
        return SignedInterval(value.signed, value.signed)
    return known[value] if isinstance(value, Register) and value in known else SignedInterval.of_type(value.type)


def _tested(block: Block, known: Intervals, *, is_taken: bool) -> Intervals:
    """What one side of the block's branch learns from a comparison just before it."""
    if block.end.op is not Op.BRANCH or len(block.instructions) < 2:
        return {}
    test = block.instructions[-2]
    if test.op not in ORDERINGS or test.result is not block.end.args[0] or test.result in test.args:
        return {}
    lesser, greater = test.args if is_taken else test.args[::-1]
    below, above = _interval(lesser, known), _interval(greater, known)
    is_strict = (test.op in STRICT) == is_taken
    gap = 1 if is_strict else 0
    is_signed_order = test.op in (Op.SLT, Op.SLE) or min(below.low, above.low) >= 0
    if not is_signed_order or below.low + gap > above.high:
        return {}
    narrowed = {
        lesser: SignedInterval(below.low, min(below.high, above.high - gap)),
        greater: SignedInterval(max(above.low, below.low + gap), above.high),
    }
    return {value: interval for value, interval in narrowed.items() if isinstance(value, Register)}


def _merged(old: Intervals, offered: Intervals, *, widens: bool) -> Intervals:
    """Round a loop, a bound that moves goes to the end of its type at once, so the analysis ends."""
    merged = {}
    for register in old.keys() & offered.keys():
        before, after = old[register], offered[register]
        if widens and not before.contains(after):
            low, high = SignedInterval.of_type(register.type)
            after = SignedInterval(
                low if after.low < before.low else after.low, high if after.high > before.high else after.high
            )
        merged[register] = before.joined(after)
    return merged
