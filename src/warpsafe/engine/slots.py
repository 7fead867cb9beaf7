"""Gives each register a row in a lane's frame. Few rows keep a workgroup in the host's cache."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from warpsafe.ir import Block, Function, Register


class RegisterSlots:
    """A register that lives within one block shares its row, but only with others of its kind in `kinds`."""

    def __init__(self, function: Function, kinds: Mapping[Register, Hashable]) -> None:
        self.of: dict[Register, int] = {}
        self.count = 1  # row 0 stands in for the operands that an instruction lacks
        self._kinds = kinds
        self._free: defaultdict[Hashable, list[int]] = defaultdict(list)
        self._long_lived = _long_lived(function)
        for register in self._long_lived:
            self.of[register] = self.add()
        for block in function.blocks:
            self._share_within(block)

    def add(self) -> int:
        self.count += 1
        return self.count - 1

    def _share_within(self, block: Block) -> None:
        last_mention = {
            register: instruction
            for instruction in block.instructions
            for register in (*instruction.registers, instruction.result)
            if register and register not in self._long_lived
        }
        for instruction in block.instructions:
            result = instruction.result
            if result and result not in self.of:
                free = self._free[self._kinds.get(result)]
                self.of[result] = free.pop() if free else self.add()
            for register in dict.fromkeys((*instruction.registers, result)):
                if register and last_mention.get(register) is instruction:
                    self._free[self._kinds.get(register)].append(self.of[register])


def _long_lived(function: Function) -> dict[Register, None]:
    """The registers that some block reads before it assigns them, and those that two blocks assign."""
    found: dict[Register, None] = {}
    homes: dict[Register, Block] = {}
    for block in function.blocks:
        for instruction in block.instructions:
            found.update((register, None) for register in instruction.registers if homes.get(register) is not block)
            if instruction.result and homes.setdefault(instruction.result, block) is not block:
                found[instruction.result] = None
    return found
