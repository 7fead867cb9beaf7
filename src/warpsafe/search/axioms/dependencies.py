"""Which reads each site depends on, by its address, its value or a branch before it."""

from heapq import heappop, heappush

import numpy as np

from warpsafe.engine.liveness import successors
from warpsafe.engine.records import Code
from warpsafe.ir import Op
from warpsafe.ir.ops import ACCESSES, CONTROL
from warpsafe.search.axioms.algebra import Relation
from warpsafe.search.world import World


def feeds(world: World) -> Relation:
    """From the site of a read to the sites that depend on it. A dependency on any path counts for all."""
    code = [Code(*row) for row in world.program.code.tolist()]
    found = np.zeros((len(world.sites),) * 2, np.bool_)
    for read, site in enumerate(world.sites):
        if read and site.op in (Op.LOAD, Op.UPDATE, Op.CAS):
            fed = _fed_positions(code, world.stepper.position_of[read], world.stepper.prospects.positions)
            found[read, 1:] = [
                fed >> world.stepper.position_of.get(each, len(code)) & 1 for each in range(1, len(found))
            ]
            found[read, read] |= site.op == Op.CAS or site.combine != Op.MOVE
    return found


def _fed_positions(code: list[Code], read: int, onward: list[int]) -> int:
    """The set of those that use the result of the read at that position, or come after a branch on it."""
    tainted = {read + 1: 1 << code[read].result}  # by position: the registers that are computed from the read
    pending, fed = [read + 1], 0
    while pending:
        position = heappop(pending)
        each, registers = code[position], tainted[position]
        is_fed = any(operand >= 0 and registers >> operand & 1 for operand in (each.a, each.b, each.c))
        if is_fed:
            fed |= onward[position] if each.op == Op.BRANCH else 1 << position
        if each.op not in CONTROL:
            carries = is_fed and each.result and each.op not in ACCESSES
            registers = registers | 1 << each.result if carries else registers & ~(1 << each.result)
        for following in successors(code, position):
            if registers & ~tainted.get(following, 0):
                tainted[following] = registers | tainted.get(following, 0)
                heappush(pending, following)
    return fed
