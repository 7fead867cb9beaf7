"""Makes one access stand for many, since the solver's work grows with the square of their number.

The stand-in goes to exactly the addresses of those that it replaces, so no race is lost or added.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from math import gcd

import z3

from warpsafe.inputs.solver.terms import Term, all_of, any_of
from warpsafe.inputs.solver.walk import SymbolicAccess, Walk
from warpsafe.ir import Space
from warpsafe.ir.ops import WRITES
from warpsafe.passes.promote import accessed_type

SMALLEST_FAMILY = 4


def size_of(access: SymbolicAccess) -> int:
    return accessed_type(access.instruction).size


def is_aligned(access: SymbolicAccess) -> bool:
    return (access.instruction.access.align or size_of(access)) >= size_of(access)


def representatives(walk: Walk, accesses: Sequence[SymbolicAccess], space: Space) -> list[SymbolicAccess]:
    """The writes first.

    Of a read and a write at one address, as in `x += 1`, the write stands for both. Accesses whose addresses differ by
    constants, as in a vector or an unrolled loop, become one that goes to any of them.
    """
    taken: set[Hashable] = set()
    families: defaultdict[Hashable, dict[int, SymbolicAccess]] = defaultdict(dict)
    bases = []  # a formula's id lasts only as long as the formula
    for each in sorted(accesses, key=lambda each: each.instruction.op not in WRITES):
        base, offset = _parted(walk.symbols.lifted(each.operand.formula))
        bases.append(base)
        when = each.path, each.trips, _identity(each.phases[space].formula)
        how = each.is_atomic, each.instruction.access.scope, size_of(each), is_aligned(each)
        kind = base.get_id(), when, how
        if (kind, offset) not in taken:
            taken.add((kind, offset))
            families[kind, each.instruction.op in WRITES][offset] = each
    return [each for members in families.values() for each in _joined(walk, members)]


def _identity(formula: z3.ExprRef | int) -> Hashable:
    return formula if isinstance(formula, int) else ("formula", formula.get_id())


def _parted(address: z3.ArithRef) -> tuple[z3.ArithRef, int]:
    """Into what varies, and a constant."""
    total = z3.simplify(address, som=True, sort_sums=True)
    parts = total.children() if z3.is_add(total) else [total]
    offset = sum(each.as_long() for each in parts if z3.is_int_value(each))
    return z3.simplify(total - offset, som=True, sort_sums=True), offset


def _joined(walk: Walk, members: dict[int, SymbolicAccess]) -> list[SymbolicAccess]:
    if len(members) < SMALLEST_FAMILY:
        return list(members.values())
    # What was known at the first of them holds at the others too.
    (start, first), lane, symbols = next(iter(members.items())), walk.lane, walk.symbols
    unit = gcd(*(offset - start for offset in members))
    steps = sorted((offset - start) // unit for offset in members)
    sources = lane.lane_sources | lane.group_sources
    step = symbols.function(symbols.fresh("member"), [symbols.named[name] for name in sorted(sources)])
    is_member = all_of(step >= steps[0], step <= steps[-1])
    if len(steps) <= steps[-1] - steps[0]:
        is_member = all_of(is_member, any_of(*(step == each for each in steps)))
    address = Term(first.operand.formula + unit * step, sources=first.operand.sources | sources)
    return [first._replace(operand=address, bounds=is_member)]
