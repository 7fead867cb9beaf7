"""Marks the reads that are only a guess: their value takes effect only if a compare-and-swap confirms it.

Such a read races with the other lanes' atomics by the letter of every language, and is how every float atomic starts.
"""

from collections import defaultdict

from warpsafe.ir import Block, Function, Instruction, Leniency, Op, Register, Space
from warpsafe.ir.ops import WRITES
from warpsafe.passes.addresses import Addresses
from warpsafe.passes.flow import Traffic
from warpsafe.passes.graph import Dominators, controllers, reverse_postorder
from warpsafe.passes.marking import allow


def mark_confirmed_reads(function: Function, traffic: Traffic) -> None:
    swaps = [access for access in traffic.accesses if access.op is Op.CAS and traffic.is_used(access)]
    if not swaps:
        return
    effects = Effects(function, traffic)
    addresses = Addresses(traffic)
    for load in traffic.accesses:
        if load.op is Op.LOAD and load.result and (load.access.volatile or not load.access.atomic):
            candidates = [swap for swap in swaps if _is_same_word(addresses, load, swap)]
            if any(effects.wait_for(swap, load, load.result) for swap in candidates):
                allow(load, Leniency.CONFIRMED_READ)


def _is_same_word(addresses: Addresses, load: Instruction, swap: Instruction) -> bool:
    """Or a part of it. An index that is assigned more than once may be the same under another name."""
    if not addresses.may_overlap(load, swap):
        return False
    apart = addresses.of(load).plus(addresses.of(swap), -1)
    return not apart.is_fixed if apart.terms else 0 <= apart.constant < swap.args[1].type.size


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
        """Whether `swap` tests the loaded value, and every other write that depends on it waits for the answer."""
        flow = self.traffic.flow
        derived = flow.derived([loaded])
        dependent = flow.users(derived)
        for branch in [use for use in dependent if use.op is Op.BRANCH and not self._follows(use, swap)]:
            for block in self.decided[self.places[branch][0]]:
                dependent.update(block.instructions)
        _, expected, desired = swap.args
        if swap not in dependent or not self._leads_to(load, swap) or (desired in derived and expected not in derived):
            return False
        if self._outlives_a_refusal(swap, loaded):
            return False
        return all(use is swap or self._awaits(use, swap) for use in dependent if self._is_shared_write(use))

    def _outlives_a_refusal(self, swap: Instruction, loaded: Register) -> bool:
        """Whether a write uses the loaded value itself, though the swap goes on to expect what it found instead."""
        assert swap.result
        flow = self.traffic.flow
        renewed = {each for each in flow.derived([swap.result]) if len(flow.assignments[each]) > 1}
        if renewed.isdisjoint(flow.sources([swap.args[1]])):
            return False
        uses = flow.users(flow.derived([loaded], renewed))
        return any(self._is_shared_write(use) for use in uses)

    def _awaits(self, write: Instruction, swap: Instruction) -> bool:
        """Whether it comes after `swap`, and is computed from its answer or comes after a branch on that."""
        assert swap.result
        flow = self.traffic.flow
        hearers = flow.users(flow.derived([swap.result]))
        tests = [each for each in hearers if each.op is Op.BRANCH and self._follows(each, swap)]
        return self._follows(write, swap) and (write in hearers or any(self._follows(write, each) for each in tests))

    def _is_shared_write(self, instruction: Instruction) -> bool:
        variables = self.traffic.accesses[instruction] if instruction.op in WRITES else ()
        return any(variable.space is not Space.PRIVATE for variable in variables)

    def _follows(self, instruction: Instruction, swap: Instruction) -> bool:
        (block, index) = self.places[instruction]
        (swap_block, swap_index) = self.places[swap]
        return index > swap_index if block is swap_block else self.dominators.dominates(swap_block, block)

    def _leads_to(self, load: Instruction, swap: Instruction) -> bool:
        return self.places[swap][0] in reverse_postorder(self.places[load][0])
