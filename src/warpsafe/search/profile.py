"""What a kernel needs of a device, and what it can observe of one."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from math import prod

from warpsafe.engine.regions import size_of
from warpsafe.ir import Access, Instruction, Kernel, Language, Op, Space, Type, Variable
from warpsafe.ir.ops import SUBGROUP_DEPENDENT
from warpsafe.launch import Launch
from warpsafe.launch.model import MAX_GROUP_DEPTH
from warpsafe.passes import prepare
from warpsafe.passes.flow import Traffic
from warpsafe.passes.loops import Layout
from warpsafe.passes.promote import accessed_type
from warpsafe.passes.slices import slice_of
from warpsafe.search.forms import forms_of
from warpsafe.targets.model import Feature, Traits

MOST_GRID_SIDE, MOST_STATIC_SHARED_BYTES = 65_535, 48 << 10  # in CUDA
MIN_MAX = (Op.UMIN, Op.UMAX, Op.SMIN, Op.SMAX)
COMMUTING = {Op.SUB: Op.ADD} | {op: op for op in (Op.ADD, Op.AND, Op.OR, Op.XOR, *MIN_MAX)}


class Profile:
    def __init__(self, kernel: Kernel) -> None:
        forms = forms_of(kernel)
        self.kernel, self.subgroup_size = kernel, kernel.subgroup_size
        self.traffic = traffic = forms.traffic
        operations = {instruction.op for instruction in forms.function.instructions()}
        self.sees_subgroups = not operations.isdisjoint(SUBGROUP_DEPENDENT)
        self.asserts = Op.ASSERT in operations
        self.has_atomics = any(access.access.atomic for access in traffic.accesses)
        self.has_copies = any(access.access.is_copy for access in traffic.accesses)
        self.listens = any(map(traffic.listens, traffic.accesses))  # it uses an atomic or volatile read
        self.waits = _may_wait(Layout(forms.function), traffic)  # another lane's write can steer a loop
        self.has_one_outcome = not self.sees_subgroups and has_one_outcome(traffic.accesses, traffic)
        loads = [
            load.access
            for load, variables in traffic.accesses.items()
            if load.op is Op.LOAD
            and any(each.space & (Space.GLOBAL | Space.IMAGE) for each in variables & traffic.written)
        ]
        self.reads_written_memory = bool(loads)
        self.reads_it_as_volatile = any(access.volatile and not access.atomic for access in loads)
        self.features = {
            feature: access.position for access in reversed(traffic.accesses) for feature in _features(access, traffic)
        }
        for instruction in prepare(kernel).instructions() if kernel.interlock else ():
            if instruction.op is Op.ENTER_INTERLOCK:
                self.features[Feature.INTERLOCK] = instruction.position

    def obstacle(self, launch: Launch, traits: Traits) -> str:
        """Why no chip of the family can run the launch, if none can."""
        for feature, position in self.features.items():
            if feature not in traits.features:
                return f"{position} needs {feature}, which no chip of the family has"
        if self.subgroup_size not in (None, *traits.subgroup_sizes):
            return f"the source asks for subgroups of {self.subgroup_size}, which no chip of the family has"
        if (size := prod(launch.group_size)) > traits.max_group_size:
            return f"a workgroup has {size:,} work-items, and the most is {traits.max_group_size:,}"
        variables = self.traffic.provenance.variables
        shared = sum(size_of(each, launch) for each in variables if each.space is Space.SHARED and each.checked)
        if shared > traits.max_shared_bytes:
            return f"a workgroup has {shared:,} bytes of shared memory, and the most is {traits.max_shared_bytes:,}"
        return self._cuda_obstacle(launch) if self.kernel.language is Language.CUDA else ""

    def _cuda_obstacle(self, launch: Launch) -> str:
        """The limits of the CUDA programming guide's table of compute capabilities that hold on every chip."""
        lanes, bound = prod(launch.group_size), self.kernel.most_lanes
        if bound and lanes > bound:
            return f"a block has {lanes:,} threads, and its `__launch_bounds__` allow {bound:,}"
        if launch.group_size[2] > MAX_GROUP_DEPTH:
            return f"a block has {launch.group_size[2]:,} threads in z, and the most is {MAX_GROUP_DEPTH}"
        if (side := max(launch.groups[1:])) > MOST_GRID_SIDE:
            return f"the grid has {side:,} blocks in y or z, and the most is {MOST_GRID_SIDE:,}"
        declared = (each for each in self.traffic.provenance.variables if each.space is Space.SHARED and each.position)
        if (static := sum(each.size or 0 for each in declared)) > MOST_STATIC_SHARED_BYTES:
            return f"a block has {static:,} bytes of static shared memory; over 48 KiB, it must be `extern __shared__`"
        return ""


profile_of = lru_cache(maxsize=1)(Profile)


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


def _may_wait(layout: Layout, traffic: Traffic) -> bool:
    for loop in layout.loops:
        reads = [] if loop.parent else list(filter(traffic.sees_other_lanes, loop.instructions()))
        if reads and not slice_of(loop, traffic).isdisjoint(read.result for read in reads):
            return True
    return False


def _features(access: Instruction, traffic: Traffic) -> Iterable[Feature]:
    if access.op not in (Op.UPDATE, Op.CAS):
        return []
    type, combine = accessed_type(access), access.access.combine
    if combine in (Op.FADD, Op.FSUB):
        names = [f"f{type.bits}-add"]
    elif type is Type.I64:
        names = ["int64-atomics", "int64-min-max"][: 2 if combine in MIN_MAX else 1]
    else:
        return []
    variables = [variable for variable in traffic.accesses[access] if variable.checked]
    spaces = sorted({"shared" if variable.space is Space.SHARED else "global" for variable in variables})
    return [Feature(f"{space}-{name}") for space in spaces for name in names]
