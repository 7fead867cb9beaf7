"""What the solver needs to know of a kernel before it follows it.

That is which accesses may race, which branches decide a barrier, and which registers those depend on. Pointers are
followed without regard to order, so an access may be charged to more variables than it can reach.
"""

from collections import defaultdict

from warpsafe.frontends.languages import rules_of
from warpsafe.inputs.guess.origins import Origins
from warpsafe.inputs.solver.words import keep_in_words
from warpsafe.ir import EVERY_SPACE, Block, Constant, Instruction, Kernel, Op, Register, Space, Value, Variable
from warpsafe.ir.ops import ACCESSES, COMPARISONS, PURE, WRITES, Effect
from warpsafe.passes import prepare
from warpsafe.passes.flow import Flow, Traffic
from warpsafe.passes.graph import controllers, reverse_postorder
from warpsafe.passes.loops import BlockOrder, Loop
from warpsafe.passes.probes import order_sensitive

SMALL_NUMBER = 1 << 12
MOST_CONSTANTS = 8
CONTROLLED = (Op.JUMP, Op.BRANCH, Op.RETURN)


class KernelOutline:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.function = kernel, prepare(kernel).copy()
        self.traffic, layout = Traffic(self.function), BlockOrder(self.function)
        self.origins = Origins(self.function, self.traffic)
        self._excuses_returns = rules_of(kernel.language).barriers_skip_returned_lanes
        self.warp = rules_of(kernel.language).subgroup_size
        self.parts: defaultdict[Loop | None, list[Block | Loop]] = defaultdict(list)  # directly in each loop, in order
        for part in layout.order:
            self.parts[part.parent if isinstance(part, Loop) else layout.innermost.get(part)].append(part)
        self.contested = {each for each in self.traffic.written if each.checked and each.space in EVERY_SPACE}
        self.accesses = {each for each, variables in self.traffic.accesses.items() if variables & self.contested}
        self.barrier_blocks = {
            block for block in self.function.blocks if any(each.op is Op.BARRIER for each in block.instructions)
        }
        self.loads_addresses = not all(self.traffic.accesses.values())
        self.has_roaming_pointers = any(len(self.variables(each)) > 1 for each in self.accesses)
        atomics = (each for each in self.accesses if each.access.atomic)
        self.signals_globally = any(
            variable.space is not Space.SHARED for each in atomics for variable in self.variables(each)
        )
        # The first value of a flag, a lock or a counter has a meaning, so no other is suggested.
        signals = self.traffic.touched_by(lambda access: access.access.atomic or access.access.volatile)
        self.data = {each for each in self.contested - signals if each.space is Space.GLOBAL}
        # What a claim may leave unordered. Volatile data needs a barrier, and so do atomics whose order may matter.
        sensitive = set(order_sensitive(self.function, self.traffic))
        self.atomics = {each for each in self.accesses - sensitive if each.access.atomic and not _is_volatile(each)}
        self.counters = self._counters()
        self.gates = self._gates()
        roots = [
            each.args[0]
            for each in self.function.instructions()
            if each in self.accesses or each.op in (Op.BRANCH, Op.ASSERT)
        ]
        self.followed = {
            each.position for each in self.function.instructions() if each in self.accesses or each.op is Op.BARRIER
        }
        self.needed = self._needed(list(roots))
        self.sizes = self._sizes()
        self.has_words = keep_in_words(self.function, self.traffic)
        if self.has_words:
            self.traffic.flow = Flow(self.function.instructions())
            self.needed = self._needed(roots)
        self.live = self._liveness()
        instructions = list(self.function.instructions())
        asked = (each.args[0] for each in instructions if each.op in (Op.LOCAL_ID, Op.GROUP_SIZE))
        self.lane_axes = {each.bits for each in asked if isinstance(each, Constant)}
        tested = (arg for each in instructions if each.op in COMPARISONS for arg in each.args if not arg.type.is_float)
        constants = dict.fromkeys(each.signed for each in tested if isinstance(each, Constant))
        self.tested_constants = [each for each in constants if not 0 <= each < SMALL_NUMBER][:MOST_CONSTANTS]

    def variables(self, access: Instruction) -> frozenset[Variable]:
        return self.traffic.accesses[access]

    def _counters(self) -> dict[Variable, bool]:
        """The variables that atomics only count up, each with whether a reset or a new group starts it afresh."""
        writes = [each for each in self.accesses if each.op in WRITES]
        counted = {variable for each in writes if each in self.atomics for variable in self.variables(each)}
        changed = (self.variables(each) for each in writes if each in self.atomics and not _counts_up(each))
        reset = set[Variable]().union(*(self.variables(each) for each in writes if each not in self.atomics))
        return {each: each in reset or each.space is Space.SHARED for each in counted.difference(*changed)}

    def _gates(self) -> set[Block]:
        """The blocks whose branches decide whether a barrier is met, so that a group's lanes must all go one way."""
        deciders, root = controllers(self.function), Block()
        first = [
            decider for block in self.function.blocks if block in self.barrier_blocks for decider in deciders[block]
        ]
        gates = reverse_postorder(root, lambda block: first if block is root else deciders[block])[1:]
        return {block for block in gates if not (self._excuses_returns and any(map(_only_returns, block.successors)))}

    def _needed(self, roots: list[Value]) -> set[Register]:
        """The registers that addresses and branches are computed from. What is stored or exchanged is not followed."""
        found: set[Register] = set()
        while roots:
            value = roots.pop()
            if isinstance(value, Register) and value not in found:
                found.add(value)
                for each in self.traffic.flow.assignments.get(value, ()):
                    roots += each.args if each.op in PURE else each.args[: each.op in ACCESSES]
        return found

    def _sizes(self) -> set[Register]:
        """Ids, indices and loops' counters, and what is made of them alone. Only these are taken not to overflow."""
        flow, instructions = self.traffic.flow, list(self.function.instructions())
        ids = (each.result for each in instructions if each.op.effect in (Effect.LOCATES, Effect.LOCATES_IN_SUBGROUP))
        counters = (
            each.result
            for each in instructions
            if each.result in self.needed and each.result and len(flow.assignments[each.result]) > 1
            if each.result in flow.sources(each.args)
        )
        found = flow.sources([*filter(None, ids), *counters, *(each.args[0] for each in self.traffic.accesses)])
        for each in instructions:
            if each.result and each.op in PURE and found.issuperset(each.registers):
                found.add(each.result)
        return found

    def _liveness(self) -> dict[Block, set[Register]]:
        """At the start of each block."""
        live: dict[Block, set[Register]] = {block: set() for block in self.function.blocks}
        has_changed = True
        while has_changed:
            has_changed = False
            for block in reversed(self.function.blocks):
                found = set[Register]().union(*(live[each] for each in block.successors))
                for each in reversed(block.instructions):
                    found.difference_update([each.result])
                    found.update(self.needed.intersection(each.registers))
                has_changed |= found != live[block]
                live[block] = found
        return live


def _counts_up(write: Instruction) -> bool:
    step = write.args[1]
    is_add = write.op is Op.UPDATE and write.access.combine is Op.ADD and step.type.bits >= 32
    return is_add and isinstance(step, Constant) and 0 < step.signed <= SMALL_NUMBER


def _is_volatile(access: Instruction) -> bool:
    return access.access.volatile and access.op in (Op.LOAD, Op.STORE)


def _only_returns(start: Block) -> bool:
    blocks = reverse_postorder(start)
    goes_round = any(
        blocks.index(target) <= index for index, block in enumerate(blocks[:8]) for target in block.successors
    )
    return (
        len(blocks) <= 8
        and not goes_round
        and all(each.op in PURE or each.op in CONTROLLED for block in blocks for each in block.instructions)
    )
