"""Recognizes a lock that guards one 64-bit value, so that a hang's fix can name the atomic that replaces it."""

from collections.abc import Sequence, Set
from itertools import dropwhile, takewhile
from typing import NamedTuple

from warpsafe.engine.program import Program
from warpsafe.ir import Instruction, Op, Position, Space, Variable
from warpsafe.passes.promote import accessed_type

WIDE = 8  # bytes, as one number or as two halves


class WideWord(NamedTuple):
    variable: Variable
    is_exchanged: bool  # its new value does not depend on the old


def guarded_word(program: Program, polls: Set[Position]) -> WideWord | None:
    """The only memory that the critical section both reads and writes, if that has 64 bits. `polls` take the lock."""
    traffic = program.traffic
    accesses = (each for each in program.sites if each in traffic.accesses)
    from_take = dropwhile(lambda each: each.position not in polls, accesses)
    after_take = dropwhile(lambda each: each.position in polls, from_take)
    section = list(takewhile(lambda each: not each.access.atomic, after_take))

    def of(variable: Variable, op: Op) -> list[Instruction]:
        return [each for each in section if each.op is op and variable in traffic.accesses[each]]

    variables = {variable for each in section for variable in traffic.accesses[each] if variable.space is Space.GLOBAL}
    updated = [each for each in variables if of(each, Op.LOAD) and of(each, Op.STORE)]
    if len(updated) != 1:
        return None
    loads, stores = of(updated[0], Op.LOAD), of(updated[0], Op.STORE)
    if _bytes(loads) != WIDE or _bytes(stores) != WIDE:
        return None
    stored_from = traffic.flow.sources(each.args[1] for each in stores)
    return WideWord(updated[0], is_exchanged=stored_from.isdisjoint(each.result for each in loads))


def _bytes(accesses: Sequence[Instruction]) -> int:
    return sum(accessed_type(each).size for each in accesses)
