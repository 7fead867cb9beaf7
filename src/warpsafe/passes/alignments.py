"""The checks of alignment that the engine cannot make from an access alone."""

from warpsafe.ir import (
    Address,
    Block,
    Breach,
    Builder,
    Constant,
    Function,
    Instruction,
    Op,
    Register,
    Rule,
    UncheckedRule,
    Value,
)
from warpsafe.ir.ops import ACCESSES
from warpsafe.passes.flow import Flow
from warpsafe.passes.promote import accessed_type
from warpsafe.passes.provenance import Provenance
from warpsafe.passes.simplify import remove_unused


def check_alignments(function: Function) -> None:
    accesses = [each for each in function.instructions() if each.op in ACCESSES and not each.forgotten]
    operands = (arg for each in function.instructions() for arg in each.args)
    least = min((arg.variable.align for arg in operands if isinstance(arg, Address) and arg.variable.align), default=0)
    if least and any(_alignment(each) > least for each in accesses):
        _assume_aligned_casts(function, accesses)
    if firsts := [each for each in accesses if each.op is Op.LOAD and each.access.incidental and each.access.align]:
        flow = Flow(function.instructions())
        if unused := {each for each in firsts if each.result not in flow.uses}:
            _drop_loads(function, unused, flow)


def _alignment(access: Instruction) -> int:
    return access.access.align or accessed_type(access).size


def _assume_aligned_casts(function: Function, accesses: list[Instruction]) -> None:
    """The engine aligns every variable for any access. A compiler need only align it as it is declared."""
    provenance = Provenance(function)
    for access in accesses:
        if any(0 < variable.align < _alignment(access) for variable in provenance.of(access.args[0])):
            build = Builder(Function(function.name), access.position)
            build.assume(UncheckedRule.ALIGNED_CASTS)
            function.blocks[0].instructions[:0] = build.block.instructions
            return


def _drop_loads(function: Function, unused: set[Instruction], flow: Flow) -> None:
    """The first part of a vector may be unused, but the whole must still be aligned."""
    build = Builder(Function(function.name), function.blocks[0].end.position)
    for block in function.blocks:
        build.block = Block()
        for each in block.instructions:
            if each not in unused:
                build.block.instructions.append(each)
            elif not _is_aligned(each.args[0], each.access.align, flow):
                align = each.access.align
                build.position = each.position
                clause = f"reads part of a vector that starts {{}} bytes past a multiple of {align}"
                build.require_aligned(each.args[0], align, Breach(Rule.ALIGNMENT, clause))
        block.instructions = build.block.instructions
    remove_unused(function)


def _is_aligned(address: Value, align: int, flow: Flow) -> bool:
    """Whether it lies whole vectors from a variable's start."""
    seen = set()
    while isinstance(address, Register) and address not in seen:
        seen.add(address)
        match flow.assignments[address]:
            case [Instruction(op=Op.OFFSET, args=[start, _, Constant(bits=stride)])] if stride % align == 0:
                address = start
    return isinstance(address, Address) and address.offset % align == 0
