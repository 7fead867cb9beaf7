"""Which of a kernel's arguments decide where an instruction goes, or whether it runs."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from warpsafe.inputs.guess.origins import Id, Origins, ScalarArgument
from warpsafe.ir import Block, Function, Instruction, Op, Overflow, Position, Space, Value, Variable
from warpsafe.ir.ops import ACCESSES, PURE, WRITES
from warpsafe.passes.graph import controllers, reverse_postorder


class Reliance:
    def __init__(self, function: Function, origins: Origins) -> None:
        self._function, self._origins, self._traffic = function, origins, origins.traffic
        self._blocks = {each: block for block in function.blocks for each in block.instructions}
        self._at: defaultdict[Position, list[Instruction]] = defaultdict(list)
        self._writes: defaultdict[Variable, list[Instruction]] = defaultdict(list)
        for each in self._blocks:
            self._at[each.position].append(each)
            for variable in self._traffic.accesses[each] if each.op in WRITES else ():
                self._writes[variable].append(each)

    def blocks_at(self, position: Position) -> list[Block]:
        marked = (each for each in self._at[position] if each.detail not in (None, Overflow.UNDEFINED))
        return [self._blocks[each] for each in marked if each.op is not Op.JUMP]

    def accesses_at(self, positions: Iterable[Position]) -> list[Instruction]:
        return [each for position in positions for each in self._at[position] if each.op in ACCESSES]

    def instructions_at(self, position: Position) -> list[Instruction]:
        return [each for each in self._at[position] if each.args]

    def is_one_address(self, accesses: Iterable[Instruction]) -> bool:
        """Whether they all compute their address in the same way."""
        return len({self._expression(each.args[0]) for each in accesses if each.op in ACCESSES}) == 1

    def _expression(self, value: Value, depth: int = 12) -> object:
        made = self._origins.definition(value) if depth else None
        if not made or (made.op not in PURE and made.op is not Op.LOAD):
            return value
        return made.op, *(self._expression(arg, depth - 1) for arg in made.args)

    def writes_for(self, loads: Iterable[Instruction]) -> list[Instruction]:
        """Those that may give `loads` their values, in shared or private memory."""
        variables = {variable for load in loads for variable in self._traffic.accesses.get(load, ())}
        return [
            write for each in variables if each.space & (Space.SHARED | Space.PRIVATE) for write in self._writes[each]
        ]

    def conditions(self, instructions: Iterable[Instruction]) -> list[Value]:
        """Of all the branches that decide whether they run."""
        root, blocks = Block(), list(map(self._blocks.__getitem__, instructions))
        deciders = [decider for block in blocks for decider in self._controllers[block]]
        above = reverse_postorder(root, lambda block: deciders if block is root else self._controllers[block])
        return [block.end.args[0] for block in above[1:]]

    def inputs(self, values: Iterable[Value]) -> set[ScalarArgument | Variable | Id]:
        """All that `values` are computed from, also by way of shared and private memory."""
        seen: set[Variable] = set()

        def stored(load: Instruction) -> list[Value]:
            variables = self._traffic.accesses.get(load, frozenset())
            writes = [] if variables <= seen else self.writes_for([load])
            seen.update(variables)
            return [value for write in writes for value in write.args[1:]]

        sources = self._traffic.flow.sources(values, stored)
        return {
            each
            for source in sources
            for each in self._origins.of(source)
            if isinstance(each, ScalarArgument | Variable | Id)
        }

    @cached_property
    def _controllers(self) -> defaultdict[Block, list[Block]]:
        return controllers(self._function)
