"""Marks the reads that are only a guess: their value takes effect only if a compare-and-swap confirms it.

Such a read races with the other lanes' atomics by the letter of every language, and is how every float atomic starts.
"""

from collections import defaultdict
from dataclasses import replace

from warpsafe.ir import Block, Function, Instruction, Op, Register, Space
from warpsafe.ir.ops import WRITES
from warpsafe.passes.flow import Traffic
from warpsafe.passes.graph import Dominators, controllers, reverse_postorder


def mark_confirmed_reads(function: Function, traffic: Traffic) -> None:
    swaps = [access for access in traffic.accesses if access.op is Op.CAS and traffic.is_used(access)]
    if not swaps:
        return
    effects = Effects(function, traffic)
    for load, variables in traffic.accesses.items():
        if load.op is Op.LOAD and load.result and not load.access.atomic:
            candidates = [swap for swap in swaps if variables & traffic.accesses[swap]]
            if any(effects.wait_for(swap, load, load.result) for swap in candidates):
                load.detail = replace(load.access, confirmed=True)


class Effects:
    """Which instructions a loaded value reaches, through data and through branches."""

    def __init__(self, function: Function, traffic: Traffic) -> None:
        self.traffic = traffic
        self.dominators = Dominators(function.blocks[0])
        self.places = {
            instruction: (block, index)
            for block in function.blocks
            for index, instruction in enumerate(block.instructions)
        }
        self.decided: defaultdict[Block, list[Block]] = defaultdict(list)
        for block, deciders in controllers(function).items():
            for decider in deciders:
                self.decided[decider].append(block)

    def wait_for(self, swap: Instruction, load: Instruction, loaded: Register) -> bool:
        """Whether `swap` depends on the loaded value, and every other write that does comes after `swap`."""
        flow = self.traffic.flow
        dependent = {use for register in flow.derived([loaded]) for use in flow.uses.get(register, ())}
        for branch in [use for use in dependent if use.op is Op.BRANCH and not self._follows(use, swap)]:
            for block in self.decided[self.places[branch][0]]:
                dependent.update(block.instructions)
        if swap not in dependent or not self._leads_to(load, swap):
            return False
        return all(use is swap or self._follows(use, swap) for use in dependent if self._is_shared_write(use))

    def _is_shared_write(self, instruction: Instruction) -> bool:
        variables = self.traffic.accesses[instruction] if instruction.op in WRITES else ()
        return any(variable.space is not Space.PRIVATE for variable in variables)

    def _follows(self, instruction: Instruction, swap: Instruction) -> bool:
        (block, index), (swap_block, swap_index) = self.places[instruction], self.places[swap]
        return index > swap_index if block is swap_block else self.dominators.dominates(swap_block, block)

    def _leads_to(self, load: Instruction, swap: Instruction) -> bool:
        return self.places[swap][0] in reverse_postorder(self.places[load][0])
