"""Picks out the compare-and-swap loops that AMD's early GCN compilers are known to break."""

from collections.abc import Iterator

from warpsafe.ir import Block, Function, Instruction, Op, Position, Register, Space
from warpsafe.ir.ops import COLLECTIVES
from warpsafe.passes.flow import Traffic
from warpsafe.passes.graph import controllers
from warpsafe.passes.loops import BlockOrder

LANE_NUMBERS = (Op.LOCAL_ID, Op.LOCAL_INDEX, Op.LANE_ID)


def swaps_on_one_address(function: Function, traffic: Traffic) -> list[Position]:
    """Each compare-and-swap that steers a loop, has one address for all lanes, and is not left to a chosen lane."""
    swaps = [(block, each) for block in function.blocks for each in block.instructions if each.op is Op.CAS]
    if not swaps:
        return []
    flow = traffic.flow
    innermost = BlockOrder(function).innermost
    deciders = controllers(function)

    def is_personal(instruction: Instruction) -> bool:
        if instruction.op is Op.LOAD:
            return any(variable.space is Space.PRIVATE for variable in traffic.accesses[instruction])
        return instruction.op in (*LANE_NUMBERS, Op.UPDATE, Op.CAS, *COLLECTIVES)

    def guards(block: Block) -> Iterator[Register]:
        seen = set()
        pending = [block]
        while pending:
            fresh = [each for each in deciders[pending.pop()] if each not in seen]
            seen.update(fresh)
            pending += fresh
            yield from (register for each in fresh for register in each.end.registers)

    assignments = [(each, each.result) for each in function.instructions() if each.result]
    personal = {result for each, result in assignments if is_personal(each)}
    numbered = flow.derived(result for each, result in assignments if each.op in LANE_NUMBERS)
    elections = {result for each, result in assignments if each.op in (Op.EQ, Op.NE) and numbered & {*each.registers}}
    found = [
        swap.position
        for block, swap in swaps
        if block in innermost
        and swap.result in flow.sources(arg for each in innermost[block].blocks for arg in each.end.args)
        and personal.isdisjoint(flow.sources(swap.args[:1]))
        and flow.derived(elections).isdisjoint(guards(block))
    ]
    return list(dict.fromkeys(found))
