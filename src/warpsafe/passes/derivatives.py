"""Vulkan wants a derivative in control flow that is uniform in the whole primitive, and WGSL in the whole draw.

The engine checks only each quad. So the front end notes an assumption at every derivative, and it is dropped here
where the control flow is plainly uniform.
"""

from warpsafe.ir import Block, Constant, Function, Instruction, Language, Op, Register, Space, Type, UncheckedRule
from warpsafe.ir.ops import ARITHMETIC
from warpsafe.passes.flow import Traffic
from warpsafe.passes.graph import controllers, tidy

UNIFORM = ARITHMETIC | {Op.UNDEFINED_IF, Op.GROUP_COUNT, Op.SUBGROUP_SIZE}
LAYER = (Constant(Type.I32, 2),)  # the axis of GROUP_ID that numbers the primitives


def drop_uniform_derivatives(function: Function, language: Language) -> None:
    breach = UncheckedRule.QUAD_DERIVATIVES.breach
    if not any(each.detail == breach for each in function.instructions()):
        return
    copy = function.copy()
    originals = dict(zip(copy.instructions(), function.instructions(), strict=True))
    for block in copy.blocks:
        if discard := next((each for each in block.instructions if each.op is Op.DISCARD), None):
            block.instructions[-1] = Instruction(Op.RETURN, None, (), discard.position)
    tidy(copy)
    divergent = _divergent_blocks(copy, is_per_primitive=language is Language.GLSL)
    kept = {originals[each] for block in divergent for each in block.instructions if each.detail == breach}
    for block in function.blocks:
        block.instructions = [each for each in block.instructions if each.detail != breach or each in kept]


def _divergent_blocks(function: Function, *, is_per_primitive: bool) -> set[Block]:
    traffic = Traffic(function)
    deciders = controllers(function)
    varying: set[Register] = set()
    divergent: set[Block] = set()

    def keeps_uniform(each: Instruction) -> bool:
        if each.op is Op.LOAD:
            variables = traffic.accesses[each]
            return not any(variable in traffic.written or variable.space is Space.PRIVATE for variable in variables)
        return each.op in UNIFORM or (is_per_primitive and (each.op, each.args) == (Op.GROUP_ID, LAYER))

    known = -1
    while known < len(varying) + len(divergent):
        known = len(varying) + len(divergent)
        for block in function.blocks:
            if any(each in divergent or each.end.args[0] in varying for each in deciders[block]):
                divergent.add(block)
            for each in block.instructions:
                if not each.result:
                    continue
                if block in divergent or not keeps_uniform(each) or not varying.isdisjoint(each.registers):
                    varying.add(each.result)
    return divergent
