"""The pure operations on terms, over mathematical integers.

They follow the engine's own meaning of each operation. Floats, and most bit operations between two unknowns, become
unknown functions of their operands, so a kernel whose indices depend on them may get no claim.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product

from warpsafe.inputs.solver.terms import (
    MASKING,
    MODEST,
    Interval,
    Symbols,
    Term,
    all_of,
    any_of,
    chosen,
    negated,
    number,
    sources_of,
)
from warpsafe.ir import Op, Type

ZERO, ONE = number(0), number(1)
MOST_SPELLED_BITS = 10  # of a bitwise operation between two unknowns
MODEST_TENSOR = Interval(-(1 << 20), 1 << 20)  # elements
RING = {Op.ADD: operator.add, Op.SUB: operator.sub, Op.MUL: operator.mul}
ORDERS = {Op.ULT: operator.lt, Op.ULE: operator.le, Op.SLT: operator.lt, Op.SLE: operator.le}
UNSIGNED = (Op.ULT, Op.ULE, Op.UDIV, Op.UREM, Op.UMIN, Op.UMAX)


def exact(op: Op, x: Term, y: Term) -> Term:
    """A sum, difference or product with no limit on its size."""
    apply = RING[op]
    if x.is_constant and y.is_constant:
        return number(apply(x.formula, y.formula))
    for constant, other in ((y, x), (x, y))[: 1 if op is Op.SUB else 2]:
        if constant.is_constant and constant.formula == (op is Op.MUL):
            return other
        if constant.is_constant and op is Op.MUL and constant.formula == 0:
            return ZERO
    span, modest = (
        Interval.of(apply(*ends) for ends in product(a, b)) for a, b in ((x.span, y.span), (x.modest, y.modest))
    )
    has_a_size = any(not (each.is_constant or each.sources) for each in (x, y))
    if op is Op.MUL and has_a_size and MODEST_TENSOR.holds(x.modest) and MODEST_TENSOR.holds(y.modest):
        modest = modest.within(MODEST_TENSOR)  # a tensor's sizes are not all large at once
    zeros = x.zeros + y.zeros if op is Op.MUL else min(x.zeros, y.zeros)
    narrow = exact(op, x.narrow or x, y.narrow or y) if x.narrow or y.narrow else None
    return Term(apply(x.formula, y.formula), span, modest, sources_of(x, y), zeros, narrow)


def fitted(x: Term, bits: int) -> Term:
    whole = Interval.whole(bits)
    x = x.narrow if x.narrow and bits <= 32 else x
    if whole.holds(x.span):
        return x
    if bits >= 32 and whole.holds(x.modest):
        return replace(x, span=x.span.within(whole))
    wrapped = exact(Op.ADD, remainder(exact(Op.SUB, x, number(whole.low)), number(1 << bits)), number(whole.low))
    return wrapped if wrapped.is_constant else replace(wrapped, modest=whole, zeros=min(x.zeros, bits))


def unsigned(x: Term, bits: int) -> Term:
    if x.span.low >= 0:
        return x
    raised = exact(Op.ADD, x, number(1 << bits))
    if x.span.high < 0:
        return raised
    span = Interval(0, (1 << bits) - 1)
    either = chosen(compared(operator.lt, x, ZERO), raised, x)
    return replace(either, span=span, modest=x.modest if x.modest.low >= 0 else span, narrow=x if bits == 32 else None)


def compared(holds: Callable[[int, int], bool], x: Term, y: Term) -> Term:
    """By `<` or `<=`."""
    if holds(x.span.high, y.span.low) or not holds(x.span.low, y.span.high):
        return Term(holds(x.span.high, y.span.low))
    return Term(holds(x.formula, y.formula), sources=sources_of(x, y))


def equal(x: Term, y: Term) -> Term:
    if x.is_same(y) or x.span.high < y.span.low or y.span.high < x.span.low:
        return Term(x.is_same(y))
    return Term(x.formula == y.formula, sources=sources_of(x, y))


def quotient(x: Term, divisor: Term) -> Term:
    """Rounded down, for a divisor above zero."""
    span, modest = (
        Interval.of(a // max(b, 1) for a, b in product(*ends))
        for ends in ((x.span, divisor.span), (x.modest, divisor.modest))
    )
    if span.low == span.high:
        return number(span.low)
    return x if divisor.is_same(ONE) else Term(x.formula / divisor.formula, span, modest, sources_of(x, divisor))


def remainder(x: Term, divisor: Term) -> Term:
    """From zero up, for a divisor above zero."""
    if (whole := quotient(x, divisor)).is_constant:
        return replace(exact(Op.SUB, x, exact(Op.MUL, whole, divisor)), narrow=None)
    if divisor.is_constant and (1 << x.zeros) % divisor.formula == 0:
        return ZERO
    span, modest = (
        Interval(0, max(min(limit.high - 1, own.high if own.low >= 0 else limit.high), 0))
        for own, limit in ((x.span, divisor.span), (x.modest, divisor.modest))
    )
    return Term(x.formula % divisor.formula, span, modest, sources_of(x, divisor), min(x.zeros, divisor.zeros))


def masked(x: Term, mask: int) -> Term:
    """`x & mask`, as a sum of the fields that the mask's runs of ones pick."""
    if mask < 0:
        kept = exact(Op.SUB, x, masked(x, ~mask))
        span, modest = (
            Interval(0, each.high) if each.low >= 0 else other
            for each, other in ((x.span, kept.span), (x.modest, kept.modest))
        )
        return (
            kept
            if kept.is_constant
            else replace(kept, span=span, modest=modest, zeros=max(x.zeros, number(mask).zeros), narrow=None)
        )
    total = ZERO
    for run in re.finditer("1+", f"{mask:b}"[::-1]):
        unit = number(1 << run.start())
        field = remainder(quotient(x, unit), number(1 << len(run[0])))
        total = exact(Op.ADD, total, exact(Op.MUL, field, unit))
    return total


class Arithmetic:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols

    def apply(self, op: Op, type: Type, types: Sequence[Type], args: Sequence[Term]) -> Term:
        """`types` are those of the operands."""
        if op is Op.SELECT:
            return chosen(*args)
        if op is Op.MOVE and type is types[0]:
            return args[0]
        if op is Op.UNDEFINED_IF:  # the engine goes on with the value, and reports the use
            return args[0]
        result = None
        if types[0] is Type.BOOL:
            result = _logic(op, type, args)
        elif not (type.is_float or types[0].is_float):
            result = self._integer(op, type, types[0].bits, args)
        return result or self.symbols.unknown(f"{op.name}.{type.name}.{types[0].name}", type, args)

    def _integer(self, op: Op, type: Type, bits: int, args: Sequence[Term]) -> Term | None:
        x, y = args[0], args[-1]
        if op in UNSIGNED:
            x, y = unsigned(x, bits), unsigned(y, bits)
        if op in ORDERS:
            return compared(ORDERS[op], x, y)
        if op in (Op.EQ, Op.NE):
            same = equal(x, y)
            return same if op is Op.EQ else replace(same, formula=negated(same.formula))
        if type is Type.BOOL:
            return equal(remainder(x, number(2)), ONE) if op is Op.ZEXT else None
        result = self._unbounded(op, type, bits, [x, *args[1:-1], y])
        return result and fitted(result, type.bits)

    def _unbounded(self, op: Op, type: Type, bits: int, args: Sequence[Term]) -> Term | None:
        x, y = args[0], args[-1]
        match op:
            case Op.ADD | Op.SUB | Op.MUL:
                return exact(op, x, y)
            case Op.OFFSET:
                index = args[1].narrow if args[1].narrow and Interval(0, 1 << 30).holds(args[1].modest) else args[1]
                return exact(Op.ADD, x, exact(Op.MUL, replace(index, narrow=None), y))
            case Op.SEXT | Op.ZEXT:
                return unsigned(x, bits) if op is Op.ZEXT and type.bits > bits else x
            case Op.UMIN | Op.SMIN | Op.UMAX | Op.SMAX:
                return _extreme(min if op in (Op.UMIN, Op.SMIN) else max, x, y)
            case Op.UDIV | Op.UREM | Op.SDIV | Op.SREM:
                return _divided(quotient if op in (Op.UDIV, Op.SDIV) else remainder, x, y)
            case Op.SHL | Op.LSHR | Op.ASHR:
                count = remainder(y, number(bits))
                if op is Op.SHL and x.is_constant and bits == 32 and not (count.sources or count.is_constant):
                    whole = fitted(exact(Op.MUL, x, self._power(count)), bits)
                    return replace(whole, modest=Interval.of(x.formula * each for each in MODEST).within(whole.span))
                return _shifted(op, unsigned(x, bits) if op is Op.LSHR else x, count)
            case Op.AND | Op.OR | Op.XOR:
                return self._bitwise(op, type, x, y)
            case Op.POPCOUNT | Op.CLZ | Op.CTZ:
                return self._counted(op, type, x)
        return None

    def _power(self, count: Term) -> Term:
        """An unknown of its own, so that `cases` can fill it in."""
        spelled = _shifted(Op.SHL, ONE, count)
        power = self.symbols.function(f"power.{count.formula.get_id()}", [])
        self.symbols.know(self.symbols.about(power, power == spelled.formula))
        self.symbols.shifts.append(power)
        return replace(spelled, formula=power)

    def _bitwise(self, op: Op, type: Type, x: Term, y: Term) -> Term:
        """All three follow from the bits that both operands have."""
        both = self._common_bits(type, x, y)
        if op is Op.AND:
            return both
        result = exact(Op.SUB, exact(Op.ADD, x, y), exact(Op.MUL, both, ONE if op is Op.OR else number(2)))
        if result.is_constant or both.is_same(ZERO):
            return result
        span, modest = (_bit_span(a, b) for a, b in ((x.span, y.span), (x.modest, y.modest)))
        return replace(result, span=span, modest=modest, narrow=None)

    def _common_bits(self, type: Type, x: Term, y: Term) -> Term:
        for one, other in ((x, y), (y, x)):
            if one.span.low >= 0 and one.span.high < 1 << other.zeros:
                return ZERO
            if one.is_constant:
                return masked(other, one.formula)
        limits = [each.span.high for each in (x, y) if each.span.low >= 0]
        if limits and (width := min(limits).bit_length()) <= MOST_SPELLED_BITS:
            bits = (chosen(equal(masked(x, 1 << bit), ZERO), ZERO, masked(y, 1 << bit)) for bit in range(width))
            return reduce(lambda total, each: exact(Op.ADD, total, each), bits, ZERO)
        span = Interval(0, min(limits)) if limits else None
        mask, other = sorted((x, y), key=lambda each: bool(each.sources))
        if other.sources and not mask.sources:  # the arguments alone decide it, so `cases` can fill it in
            both = self.symbols.unknown(f"{MASKING}{type.name}.{mask.formula.get_id()}", type, [other], span)
            self.symbols.masks[both.formula.decl()] = mask.formula
        else:
            both = self.symbols.unknown(f"{MASKING}{type.name}", type, [x, y], span)
        for each in (x, y):
            is_part = any_of(each.formula < 0, all_of(both.formula >= 0, both.formula <= each.formula))
            self.symbols.know(self.symbols.about(both.formula, is_part))
        return replace(both, modest=Interval.of((0, *_bit_span(x.modest, y.modest))).within(both.span))

    def _counted(self, op: Op, type: Type, x: Term) -> Term:
        if not x.is_constant:
            return self.symbols.unknown(f"{op.name}.{type.name}", type, [x], Interval(0, type.bits))
        bits = x.formula & type.mask
        counts = {Op.POPCOUNT: bits.bit_count(), Op.CLZ: type.bits - bits.bit_length(), Op.CTZ: min(x.zeros, type.bits)}
        return number(counts[op])


def _logic(op: Op, type: Type, args: Sequence[Term]) -> Term | None:
    x, y = args[0].formula, args[-1].formula
    if op in (Op.ZEXT, Op.SEXT) and type is not Type.BOOL:
        return chosen(args[0], number(1 if op is Op.ZEXT else -1), ZERO)
    if op in (Op.AND, Op.OR):
        formula = all_of(x, y) if op is Op.AND else any_of(x, y)
    elif op in (Op.XOR, Op.NE, Op.EQ):
        differ = any_of(all_of(x, negated(y)), all_of(negated(x), y))
        formula = negated(differ) if op is Op.EQ else differ
    else:
        return None
    return Term(formula) if isinstance(formula, bool) else Term(formula, sources=sources_of(*args))


def _extreme(pick: Callable[[int, int], int], x: Term, y: Term) -> Term:
    is_less = compared(operator.le, x, y)
    result = chosen(is_less, x, y) if pick is min else chosen(is_less, y, x)
    span, modest = (Interval(*map(pick, a, b)) for a, b in ((x.span, y.span), (x.modest, y.modest)))
    return replace(result, span=span, modest=modest)


def _divided(divide: Callable[[Term, Term], Term], x: Term, y: Term) -> Term:
    """As the core does it: toward zero, and zero for a divisor of zero."""

    def by_positive(divisor: Term) -> Term:
        def part(dividend: Term) -> Term:
            return divide(_from_zero(dividend), divisor)

        return _by_sign(x, part, lambda minus_x: exact(Op.SUB, ZERO, part(minus_x)))

    def by_negative(divisor: Term) -> Term:
        return exact(Op.SUB, ZERO, by_positive(divisor)) if divide is quotient else by_positive(divisor)

    if y.is_same(ZERO):
        return ZERO
    result = chosen(equal(y, ZERO), ZERO, _by_sign(y, by_positive, by_negative))
    if not (y.is_constant or result.is_constant):
        # z3's own operation minds the divisor's sign, and leaves a division by zero open. One term is far easier.
        apply = operator.truediv if divide is quotient else operator.mod
        is_negative, formula = compared(operator.lt, x, ZERO), apply(x.formula, y.formula)
        mirrored = Term(-apply(-x.formula, y.formula))
        result = replace(result, formula=chosen(is_negative, mirrored, Term(formula)).formula, narrow=None, fields=())
    if result.is_constant or x.modest.low < 0 or y.modest.low < 0:
        return result
    return replace(
        result,
        modest=divide(Term(x.formula, x.modest, x.modest), y).modest if not x.is_constant else Interval(0, x.formula),
    )


def _by_sign(x: Term, if_positive: Callable[[Term], Term], if_negative: Callable[[Term], Term]) -> Term:
    """Each is given the size of `x`."""
    is_negative, minus_x = compared(operator.lt, x, ZERO), exact(Op.SUB, ZERO, x)
    if is_negative.is_constant:
        return if_negative(minus_x) if is_negative.formula else if_positive(x)
    return chosen(is_negative, if_negative(_from_zero(minus_x)), if_positive(_from_zero(x)))


def _from_zero(x: Term) -> Term:
    """For use where it is known not to be negative."""
    positive = Interval(0, 1 << 64)
    return replace(x, span=x.span.within(positive), modest=x.modest.within(positive), narrow=None)


def _shifted(op: Op, x: Term, count: Term) -> Term:
    def by(bits: int) -> Term:
        return exact(Op.MUL, x, number(1 << bits)) if op is Op.SHL else quotient(x, number(1 << bits))

    result = by(count.span.high)
    for bits in range(count.span.low, count.span.high):
        result = chosen(equal(count, number(bits)), by(bits), result)
    return result


def _bit_span(x: Interval, y: Interval) -> Interval:
    width = max(each.bit_length() if each >= 0 else (~each).bit_length() for each in (*x, *y))
    return Interval(-(1 << width) if min(x.low, y.low) < 0 else 0, (1 << width) - 1)
