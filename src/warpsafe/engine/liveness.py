"""What can still matter to a lane at each position of the bytecode. States that differ in nothing else are one."""

from collections.abc import Callable
from typing import NamedTuple

from warpsafe.engine.records import Code, Site
from warpsafe.ir.ops import COLLECTIVES, MEETINGS, PURE, Op

TELLS_LANES_APART = {Op.LOCAL_ID, Op.LOCAL_INDEX, Op.LANE_ID} | COLLECTIVES | MEETINGS | {Op.ACTIVE_MASK}
IN_ANY_ORDER = {Op.AND, Op.OR, Op.XOR, Op.ADD, Op.SMIN, Op.SMAX, Op.UMIN, Op.UMAX}


class Prospects(NamedTuple):
    """Each has a set of bits for each position."""

    registers: list[int]  # whose values can reach anything but other dead registers
    positions: list[int]  # that can be reached, itself included
    identity: list[int]  # 1 if a lane may yet be told from the others of its subgroup


def prospects(code: list[Code], sites: list[Site]) -> Prospects:
    def registers(position: int, after: int) -> int:
        each = code[position]
        if each.op in PURE and not after >> each.result & 1:
            return after
        return after & ~(1 << each.result) | sum(1 << row for row in {each.a, each.b, each.c} if row > 0)

    def identity(position: int, after: int) -> int:
        each = code[position]
        return after | (each.op in TELLS_LANES_APART and not _is_symmetric(each, sites))

    return Prospects(
        _backwards(code, registers),
        _backwards(code, lambda position, after: after | 1 << position),
        _backwards(code, identity),
    )


def successors(code: list[Code], position: int) -> tuple[int, ...]:
    each = code[position]
    if each.op == Op.BRANCH:
        return each.target, each.otherwise
    return (each.target,) if each.op == Op.JUMP else () if each.op == Op.RETURN else (position + 1,)


def _is_symmetric(code: Code, sites: list[Site]) -> bool:
    """A vote or an integer reduction gives every lane one result, whichever lane brings which value."""
    return code.op == Op.REDUCE and not sites[code.detail].cluster and sites[code.detail].combine in IN_ANY_ORDER


def _backwards(code: list[Code], before: Callable[[int, int], int]) -> list[int]:
    sets, has_changed = [0] * len(code), True
    while has_changed:
        has_changed = False
        for position in reversed(range(len(code))):
            after = 0
            for following in successors(code, position):
                after |= sets[following]
            if (found := before(position, after)) != sets[position]:
                sets[position], has_changed = found, True
    return sets
