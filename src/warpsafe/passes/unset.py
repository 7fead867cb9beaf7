"""Marks the promoted variables that some path reads before it sets them, so that the core follows their values."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

from warpsafe.ir import UNSET, Block, Constant, Function, Instruction, Op, Register, Type

Name = TypeVar("Name", bound=Hashable)


def mark_unset_variables(function: Function) -> int:
    """Each gets an UNDEFINED_IF at the start of the function. Returns how many there are."""
    entry = function.blocks[0]
    true = Constant(Type.BOOL, 1)
    liveness: Liveness[Register] = Liveness(
        function, lambda each: (read for read in each.registers if read.starts_unset), lambda each: each.result
    )
    position = entry.instructions[0].position
    variables = liveness.at_entry()
    entry.instructions[:0] = [
        Instruction(Op.UNDEFINED_IF, variable, (Constant(variable.type, 0), true), position, UNSET)
        for variable in variables
    ]
    return len(variables)


class Liveness(Generic[Name]):
    """What some path reads before it sets it. A set of names is a number, with a bit for each."""

    def __init__(
        self,
        function: Function,
        reads: Callable[[Instruction], Iterable[Name]],
        sets: Callable[[Instruction], Name | None],
    ) -> None:
        self._function = function
        self._reads = reads
        self._sets = sets
        self._numbers: dict[Name, int] = {}
        self._needed: dict[Block, int] = {}
        assigned: dict[Block, set[Name | None]] = {}
        for block in function.blocks:
            self._needed[block], assigned[block] = 0, set()
            for instruction in block.instructions:
                for name in reads(instruction):
                    if name not in assigned[block]:
                        self._needed[block] |= 1 << self._numbers.setdefault(name, len(self._numbers))
                assigned[block].add(sets(instruction))
        self._spread({block: ~sum(map(self._bit, own)) for block, own in assigned.items()})

    def at_entry(self) -> list[Name]:
        return [name for name in self._numbers if self._needed[self._function.blocks[0]] & self._bit(name)]

    def backwards(self, block: Block) -> Iterator[tuple[Instruction, set[Name]]]:
        """Each instruction from the last on, with what is needed after it. The set changes at each step."""
        needed = {
            name for name in self._numbers if any(self._needed[each] & self._bit(name) for each in block.successors)
        }
        for instruction in reversed(block.instructions):
            yield instruction, needed
            if (name := self._sets(instruction)) is not None:
                needed.discard(name)
            needed.update(self._reads(instruction))

    def unread(self, block: Block) -> set[Instruction]:
        """The instructions of `block` that set something in vain."""
        found = set()
        is_read: dict[Name, bool] = {}
        for instruction in reversed(block.instructions):
            if (name := self._sets(instruction)) is not None:
                if not is_read.get(name, any(self._needed[each] & self._bit(name) for each in block.successors)):
                    found.add(instruction)
                is_read[name] = False
            is_read.update(dict.fromkeys(self._reads(instruction), True))
        return found

    def _bit(self, name: Name | None) -> int:
        return 1 << self._numbers[name] if name is not None and name in self._numbers else 0

    def _spread(self, kept: dict[Block, int]) -> None:
        needed = self._needed
        has_changed = bool(self._numbers)
        while has_changed:
            has_changed = False
            for block in reversed(self._function.blocks):
                before = needed[block]
                for successor in block.successors:
                    needed[block] |= needed[successor] & kept[block]
                has_changed |= needed[block] != before
