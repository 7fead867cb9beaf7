"""What the solver's model leaves out. A kernel that uses any of it gets no claim."""

from warpsafe.inputs.solver.outline import KernelOutline
from warpsafe.ir import Access, Address, Breach, Instruction, Op, Rule, Sync
from warpsafe.ir.ops import COUNTED
from warpsafe.ir.program import CLUSTER_SIZE

OF_BARRIERS = (Rule.GROUP_FUNCTION, Rule.BARRIER_OPERAND, Rule.WHOLE_SUBGROUP_BARRIER)


def unfollowed(outline: KernelOutline) -> str:
    """A clause that names it, or nothing."""
    if outline.kernel.cluster:
        return "the solver does not follow clusters"
    for each in outline.function.instructions():
        if what := _unfollowed(each, outline):
            return f"the solver does not follow {what}, as at line {each.position.line}"
    return "the solver does not follow addresses that are in memory" if outline.loads_addresses else ""


def _unfollowed(instruction: Instruction, outline: KernelOutline) -> str:
    detail = instruction.detail
    if isinstance(detail, Access | Sync) and detail.is_cluster_wide:
        return "clusters"
    if any(isinstance(arg, Address) and arg.variable.name == CLUSTER_SIZE for arg in instruction.args):
        return "clusters"
    if instruction.op in COUNTED:
        return "numbered barriers"
    if instruction.op is Op.ENTER_INTERLOCK:
        return "interlocks"
    if isinstance(detail, Breach) and detail.rule in OF_BARRIERS:
        return "the rules of workgroup and subgroup functions"
    if isinstance(detail, Access) and detail.is_copy:
        return "asynchronous copies"
    if (
        isinstance(detail, Access)
        and instruction in outline.accesses
        and (detail.is_read_only or detail.needs_own_fence)
    ):
        return "reads that a barrier does not bring up to date"
    return ""
