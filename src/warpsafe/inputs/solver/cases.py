"""Splits a formula by the values of a power of two. In each case its masks are constants, and its products linear.

It takes one power at a time, so a kernel that masks by two different arguments may get no claim.
"""

from collections.abc import Iterator

import z3

from warpsafe.inputs.solver.arithmetic import masked
from warpsafe.inputs.solver.terms import Formula, Interval, Symbols, Term, all_of, substituted
from warpsafe.launch.assumptions import POWERS_OF_TWO


def cases(formula: Formula, power: Formula, symbols: Symbols) -> Iterator[Formula]:
    operand = Term(z3.Var(0, z3.IntSort(symbols.context)), Interval.whole(64), Interval.whole(64))
    for value in (*POWERS_OF_TWO, 1 << 31):
        pairs = [(power, symbols.lifted(value))]
        masks = ((function, z3.simplify(substituted(mask, pairs))) for function, mask in symbols.masks.items())
        bodies = [
            (function, symbols.lifted(_masked(operand, mask.as_long())))
            for function, mask in masks
            if z3.is_int_value(mask)
        ]
        case = all_of(substituted(symbols.lifted(formula), pairs), power == value)
        yield z3.substitute_funs(case, *bodies) if bodies else case


def _masked(operand: Term, mask: int) -> Formula:
    """Low bits are written as what the quotient leaves, since the lemmas speak of that."""
    is_low = mask > 0 and not mask & mask + 1
    return operand.formula - operand.formula / (mask + 1) * (mask + 1) if is_low else masked(operand, mask).formula
