"""Keeps track of the fields that are packed into an integer, so that taking one out gives back the very same term.

An operation that mixes two fields falls back to plain arithmetic, which is as right, but slower to solve.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from warpsafe.inputs.solver.arithmetic import ZERO, Arithmetic, exact, fitted, quotient, remainder, unsigned
from warpsafe.inputs.solver.terms import BitField, Interval, Term, number
from warpsafe.ir import Op, Type


class PackingArithmetic(Arithmetic):
    def _integer(self, op: Op, type: Type, bits: int, args: Sequence[Term]) -> Term | None:
        x, y = args[0], args[-1]
        fields = None if type is Type.BOOL or (x.is_constant and y.is_constant) else _rearranged(op, type, bits, x, y)
        if fields is not None:
            return _packed(fields, type.bits)
        return super()._integer(op, type, bits, [replace(each, fields=()) if each.fields else each for each in args])


def _rearranged(op: Op, type: Type, bits: int, x: Term, y: Term) -> list[BitField] | None:
    """The fields of the result, if the operation only moves bits about."""
    own = _fields_of(x, bits)
    if op is Op.OR:
        both = sorted([*own, *_fields_of(y, bits)], key=lambda each: each.start)
        are_apart = all(one.start + one.width <= other.start for one, other in pairwise(both))
        return both if are_apart else None
    if op is Op.ZEXT and (x.fields or type.bits > bits):
        return list(_cut(own, 0, type.bits))
    if not y.is_constant:
        return None
    if op is Op.SHL and (x.fields or all(each.start + each.width + y.formula % bits <= bits for each in own)):
        return list(_cut(_moved(own, y.formula % bits), 0, bits))
    if op is Op.LSHR and x.fields:
        return list(_moved(_cut(own, y.formula % bits, bits), -(y.formula % bits)))
    if op is Op.AND and (x.fields or y.formula < 0):
        runs = re.finditer("1+", f"{y.formula & type.mask:b}"[::-1])
        return [each for run in runs for each in _cut(own, run.start(), run.end())]
    return None


def _fields_of(x: Term, bits: int) -> list[BitField]:
    if x.fields:
        return list(_cut(x.fields, 0, bits))
    whole = unsigned(x, bits)
    start, end = 0 if x.span.low < 0 and x.zeros < bits else min(x.zeros, bits), whole.span.high.bit_length()
    return [
        BitField(start, end - start, quotient(whole, number(1 << start)), x if (start, end) == (0, bits) else None)
    ] * (end > start)


def _cut(fields: Iterable[BitField], start: int, end: int) -> Iterator[BitField]:
    for each in fields:
        low, high = max(start, each.start), min(end, each.start + each.width)
        if (low, high) == (each.start, each.start + each.width):
            yield each
        elif low < high:
            value = remainder(quotient(each.value, number(1 << low - each.start)), number(1 << high - low))
            yield BitField(low, high - low, value)


def _moved(fields: Iterable[BitField], by: int) -> Iterator[BitField]:
    return (each._replace(start=each.start + by) for each in fields)


def _packed(fields: list[BitField], bits: int) -> Term:
    if len(fields) == 1 and (fields[0].start, fields[0].width) == (0, bits) and fields[0].signed:
        return fields[0].signed
    total = ZERO
    for each in fields:
        total = exact(Op.ADD, total, exact(Op.MUL, each.value, number(1 << each.start)))
    if not Interval.whole(bits).holds(total.span):
        total = fitted(replace(total, modest=total.span, narrow=None), bits)  # the top bit is a sign, and no overflow
    return total if total.is_constant else replace(total, fields=tuple(fields))
