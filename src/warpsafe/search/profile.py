"""What a kernel can observe of a device.

This is read from the IR, and errs on the safe side: where a kernel might see a difference between two devices, both are
run. A run without a race stands for all runs if the only atomics commute and nobody uses their results.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from warpsafe.ir import Access, Instruction, Kernel, Op, Space, Type, Variable
from warpsafe.ir.ops import SUBGROUP_DEPENDENT
from warpsafe.launch import Launch
from warpsafe.passes.flow import Traffic
from warpsafe.passes.loops import BlockOrder
from warpsafe.passes.promote import accessed_type
from warpsafe.passes.slices import slice_of
from warpsafe.search.forms import Forms, forms_of

MIN_MAX = (Op.UMIN, Op.UMAX, Op.SMIN, Op.SMAX)
COMMUTING: dict[int, Op] = {Op.SUB: Op.ADD} | {op: op for op in (Op.ADD, Op.AND, Op.OR, Op.XOR, *MIN_MAX)}


class Profile:
    def __init__(self, forms: Forms) -> None:
        self.traffic = traffic = forms.traffic
        operations = {instruction.op for instruction in forms.function.instructions()}
        self.sees_subgroups = not operations.isdisjoint(SUBGROUP_DEPENDENT)
        self.weak_swaps = [each.position for each in forms.function.instructions() if each.op is Op.MAY_FAIL]
        self.asserts = Op.ASSERT in operations
        self.has_atomics = any(access.access.atomic for access in traffic.accesses)
        self.has_copies = any(access.access.is_copy for access in traffic.accesses)
        self.listens = any(map(traffic.listens, traffic.accesses))  # it uses an atomic or volatile read
        self.waits = _may_wait(BlockOrder(forms.function), traffic)  # another lane's write can steer a loop
        self.has_one_outcome = not self.sees_subgroups and has_one_outcome(traffic.accesses, traffic)
        loads = [
            load.access
            for load, variables in traffic.accesses.items()
            if load.op is Op.LOAD
            and any(each.space & (Space.GLOBAL | Space.IMAGE) for each in variables & traffic.written)
        ]
        self.reads_written_memory = bool(loads)
        self.reads_it_as_volatile = any(access.volatile and not access.atomic for access in loads)


_profile = lru_cache(maxsize=1)(Profile)


def profile_of(kernel: Kernel, launch: Launch) -> Profile:
    return _profile(forms_of(kernel, launch))


def has_one_outcome(instructions: Iterable[Instruction], traffic: Traffic) -> bool:
    """Whether a run without a race, that made only these accesses, stands for all runs."""
    kinds: defaultdict[Variable, set[tuple[Op, Type]]] = defaultdict(set)
    for instruction in instructions:
        access = instruction.detail
        if not isinstance(access, Access) or not (access.atomic or access.volatile):
            continue
        variables = [variable for variable in traffic.accesses[instruction] if variable.space is not Space.PRIVATE]
        commutes = instruction.op is Op.UPDATE and access.combine in COMMUTING and not traffic.is_used(instruction)
        if variables and not commutes:
            return False
        for variable in variables:
            kinds[variable].add((COMMUTING[access.combine], accessed_type(instruction)))
    return all(len(each) == 1 for each in kinds.values())


def _may_wait(layout: BlockOrder, traffic: Traffic) -> bool:
    for loop in layout.loops:
        reads = [] if loop.parent else list(filter(traffic.sees_other_lanes, loop.instructions()))
        if reads and not slice_of(loop, traffic).isdisjoint(read.result for read in reads):
            return True
    return False
