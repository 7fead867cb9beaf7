"""Whether an array is surely written before it is read, as by `for (i = 0; i < 8; i++) sums[i] = 0`.

It runs the code on constants alone. Paths are merged where they agree on all that the array's addresses come from.
"""

from collections import deque
from collections.abc import Sequence

from warpsafe.classes import dataclass
from warpsafe.ir import Address, Block, Constant, Instruction, Op, Value, Variable
from warpsafe.ir.ops import ACCESSES, PURE
from warpsafe.passes.flow import Traffic
from warpsafe.passes.fold import fold

MAX_STEPS = 30_000


@dataclass
class FillState:
    known: dict[Value, Value]  # the registers that hold a constant or an address
    written: int  # a bit for each byte

    def shared_with(self, other: "FillState") -> "FillState":
        known = {register: value for register, value in self.known.items() if other.known.get(register) == value}
        return FillState(known, self.written & other.written)


class Filling:
    def __init__(self, variable: Variable, traffic: Traffic) -> None:
        self._variable = variable
        self._whole = (1 << (variable.size or 0)) - 1
        self._accesses = {access for access, variables in traffic.accesses.items() if variable in variables}
        self._indices = traffic.flow.sources(access.args[0] for access in self._accesses)
        self._reads_too_soon = False

    def precedes_reads(self, block: Block, index: int) -> bool:
        """From that instruction on. False where it cannot tell."""
        reached: dict[object, FillState] = {}
        pending = deque([(block.instructions[index:], FillState({}, 0))])
        steps = 0
        while pending:
            instructions, before = pending.popleft()
            after = FillState(dict(before.known), before.written)
            steps = steps + len(instructions)
            targets = self._run(instructions, after)
            if self._reads_too_soon or steps > MAX_STEPS:
                return False
            indices = frozenset(each for each in after.known.items() if each[0] in self._indices)
            for target in targets:
                earlier = reached.get((target, indices))
                merged = after.shared_with(earlier or after)
                if merged != earlier:
                    reached[target, indices] = merged
                    pending.append((target.instructions, merged))
        return True

    def _run(self, instructions: Sequence[Instruction], progress: FillState) -> Sequence[Block]:
        """Gives the blocks that are still to be followed."""
        known = progress.known
        for instruction in instructions:
            if instruction.forgotten is self._variable or progress.written == self._whole:
                return ()
            args = [known.get(arg, arg) for arg in instruction.args]
            if instruction.op in ACCESSES and instruction in self._accesses:
                self._access(instruction, args[0], progress)
            if result := instruction.result:
                value = fold(instruction.op, result.type, args) if instruction.op in PURE else None
                value = value or (args[0] if instruction.op is Op.MOVE else None)
                if isinstance(value, Constant | Address) and value.type is result.type:
                    known[result] = value
                else:
                    known.pop(result, None)
        end = instructions[-1]
        if end.op is Op.BRANCH and isinstance(condition := known.get(end.args[0]), Constant):
            return [end.targets[1 - condition.bits]]
        return end.targets

    def _access(self, access: Instruction, address: Value, progress: FillState) -> None:
        if not isinstance(address, Address):
            self._reads_too_soon |= access.op is not Op.STORE
        elif address.variable is self._variable:
            size = (access.result or access.args[1]).type.size
            mask = (1 << size) - 1  # a bit for each byte
            if not 0 <= address.offset <= (self._variable.size or 0) - size:
                self._reads_too_soon = True  # or a loop of unknown length, which is not worth following
            elif access.op is Op.STORE:
                progress.written |= mask << address.offset
            else:
                self._reads_too_soon |= bool((mask << address.offset) & ~progress.written)
