"""Exempts a load from the race check in the lanes that cannot use its value.

Compilers write such loads. Triton lets 128 threads load a block of 16, and only 16 store it; LLVM lifts a load out of
a condition. The pass finds conditions that hold wherever a loaded value takes effect, and that a lane can answer when
it starts: those of its ids and the kernel's scalars. Where one fails, the load is still held to its bounds.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from warpsafe.ir import Address, Block, Builder, Constant, Function, Instruction, Op, Register, Space, Type, Value
from warpsafe.ir.ops import ARITHMETIC, PURE, Effect
from warpsafe.passes.flow import Flow
from warpsafe.passes.graph import Dominators, controllers, predecessors, tidy
from warpsafe.passes.simplify import Propagation

LOCATING = PURE - ARITHMETIC - {Op.UNDEFINED_IF}
OF_A_LANE = (Op.LOCAL_ID, Op.LOCAL_INDEX, Op.LANE_ID)
UNRACED = Space.CONSTANT | Space.PRIVATE
# Which operand the lanes exchange.
EXCHANGED = {Op.SHUFFLE: 0, Op.MEET_SHUFFLE: 1, Op.MEET_REDUCE: 1, Op.MEET_BALLOT: 1}
ANY_LANE = 31  # of a warp
MAX_DEPTH = 20  # of the logic in a condition


class Predicate(NamedTuple):
    condition: Register
    is_true: bool


# Each predicate holds in some lane whose number differs from this lane's only in the given bits; for 0, in this lane.
Facts = Mapping[Predicate, int]


def _both(first: Facts, second: Facts) -> Facts:
    if not (first and second):
        return first or second
    return {**first, **{predicate: min(reach, first.get(predicate, reach)) for predicate, reach in second.items()}}


def _either(first: Facts, second: Facts) -> Facts:
    return {predicate: reach | second[predicate] for predicate, reach in first.items() if predicate in second}


def exempt_unused_loads(function: Function) -> None:
    needs = Needs(function)
    start = Start(function, needs)
    for block in list(function.blocks):
        known = needs.facts[block]
        builder = Builder(Function(function.name), block.end.position)
        instructions = block.instructions
        block.instructions = []
        builder.block = block
        for each in instructions:
            need = needs.of.get(each.result) if each.result else None
            unknown = {predicate: reach for predicate, reach in (need or {}).items() if predicate not in known}
            if not _may_race(each) or (need is not None and not unknown):
                builder.block.instructions.append(each)
                continue
            unused = replace(each, detail=replace(each.access, is_unused=True))
            if need is None:
                builder.block.instructions.append(unused)
                continue
            builder.position = each.position
            sides = (builder.new_block(), builder.new_block())
            after = builder.new_block()
            builder.branch(start.test(unknown), *sides)
            for side, load in zip(sides, (each, unused), strict=True):
                builder.block = side
                side.instructions.append(load)
                builder.jump(after)
            builder.block = after
        function.blocks += builder.function.blocks[1:]
    function.blocks[0].instructions[:0] = start.instructions
    tidy(function)


def _is_plain_load(instruction: Instruction) -> bool:
    if instruction.op is not Op.LOAD:
        return False
    return not (instruction.access.atomic or instruction.access.volatile or instruction.access.is_copy)


def _may_race(instruction: Instruction) -> bool:
    if not _is_plain_load(instruction):
        return False
    address = instruction.args[0]
    return not (isinstance(address, Address) and address.variable.space in UNRACED)


class Needs:
    """For each register, facts that hold in a lane if its value takes effect. One that never does is left out."""

    def __init__(self, function: Function) -> None:
        self._flow = Flow(function.instructions())
        self._fixed = Propagation(function).fixed
        self.settled: dict[Register, Instruction] = {}  # those that are the same whenever a lane computes them
        for each in function.instructions():
            if each.result in self._fixed and _is_repeatable(each) and all(x in self.settled for x in each.registers):
                self.settled[each.result] = each
        self.facts = self._block_facts(function)
        self._deciders = controllers(function)
        self._uniform: dict[Block, bool] = {}
        self.of: dict[Register, Facts] = {}
        homes = {each: block for block in function.blocks for each in block.instructions}
        pending = list(homes)
        while pending:
            instruction = pending.pop()
            for register, need in self._operand_needs(instruction, homes[instruction]):
                joined = _either(self.of.get(register, need), need)
                if self.of.get(register) != joined:
                    self.of[register] = joined
                    pending += self._flow.assignments.get(register, ())

    def _block_facts(self, function: Function) -> dict[Block, Facts]:
        sources = predecessors(function.blocks)
        facts: dict[Block, Facts] = {function.blocks[0]: {}}
        for block, parent in Dominators(function.blocks[0]).parent.items():
            facts[block] = facts[parent]
            if len(sources[block]) == 1 and parent.end.op is Op.BRANCH:
                implied = self._implied(parent.end.args[0], is_true=block is parent.successors[0])
                facts[block] = _both(facts[parent], implied)
        return facts

    def _implied(self, condition: Value, *, is_true: bool) -> Facts:
        found = {}
        pending = {(condition, is_true)}
        for _ in range(MAX_DEPTH):
            deeper: set[tuple[Value, bool]] = set()
            for value, truth in pending:
                if not isinstance(value, Register) or value not in self._fixed:
                    continue
                (made,) = self._flow.assignments[value]
                if value in self.settled:
                    found[Predicate(value, truth)] = 0
                if made.op is (Op.AND if truth else Op.OR):
                    deeper |= {(arg, truth) for arg in made.args}
                elif made.op in (Op.XOR, Op.EQ) and made.args[1] == Constant(Type.BOOL, made.op is Op.XOR):
                    deeper.add((made.args[0], not truth))
            pending = deeper
        return found

    def _operand_needs(self, instruction: Instruction, block: Block) -> Iterator[tuple[Register, Facts]]:
        op = instruction.op
        args = instruction.args
        here = self.facts[block]
        wanted = self.of.get(instruction.result) if instruction.result else None
        for index, arg in enumerate(args):
            if not isinstance(arg, Register):
                continue
            if index == EXCHANGED.get(op) and self._is_uniform(block):
                if wanted is not None:
                    moved = self._differing_bits(args[-1]) if op in (Op.SHUFFLE, Op.MEET_SHUFFLE) else ANY_LANE
                    yield arg, _both(here, {predicate: reach | moved for predicate, reach in wanted.items()})
            elif op not in PURE and not _is_plain_load(instruction):
                yield arg, here
            elif wanted is None:
                continue
            elif op is Op.SELECT and index:
                yield arg, _both(_both(here, wanted), self._implied(args[0], is_true=index == 1))
            elif op in (Op.AND, Op.OR) and arg.type is Type.BOOL and arg not in self.settled:
                yield arg, _both(_both(here, wanted), self._implied(args[1 - index], is_true=op is Op.AND))
            else:
                yield arg, _both(here, wanted)

    def _differing_bits(self, source: Value, depth: int = MAX_DEPTH // 4) -> int:
        """Those in which a shuffle's source may differ from its lane. A butterfly stays among a few."""
        match self.settled.get(source) if depth and isinstance(source, Register) else None:
            case Instruction(op=Op.LANE_ID):
                return 0
            case Instruction(op=Op.XOR, args=[lane, Constant(bits=bits)]):
                return self._differing_bits(lane, depth - 1) | bits & ANY_LANE
            case Instruction(op=Op.SELECT, args=[_, one, other]):
                return self._differing_bits(one, depth - 1) | self._differing_bits(other, depth - 1)
        return ANY_LANE

    def _is_uniform(self, block: Block) -> bool:
        """Whether a subgroup's lanes come here together. Otherwise they may meet at another instruction."""
        if block not in self._uniform:
            deciders = set()
            pending = list(self._deciders[block])
            while pending:
                if (decider := pending.pop()) not in deciders:
                    deciders.add(decider)
                    pending += self._deciders[decider]
            sources = self._flow.sources(decider.end.args[0] for decider in deciders)
            made = (each for register in sources for each in self._flow.assignments.get(register, ()))
            self._uniform[block] = not any(each.op in OF_A_LANE or each.op.effect is Effect.WRITES for each in made)
        return self._uniform[block]


def _is_repeatable(instruction: Instruction) -> bool:
    if instruction.op is not Op.LOAD:
        return instruction.op in ARITHMETIC or instruction.op in LOCATING
    address = instruction.args[0]
    if not isinstance(address, Address) or not instruction.result or address.variable.space is not Space.CONSTANT:
        return False
    return 0 <= address.offset <= (address.variable.size or 0) - instruction.result.type.size


class Start:
    """Computes facts at the start of the kernel, where all lanes are present."""

    def __init__(self, function: Function, needs: Needs) -> None:
        self._needs = needs
        self._builder = Builder(Function(function.name), function.blocks[0].end.position)
        self._order = {register: index for index, register in enumerate(needs.settled)}
        self._copies: dict[Value, Value] = {}
        self._tests: dict[tuple[tuple[Predicate, int], ...], Value] = {}
        self.instructions = self._builder.block.instructions

    def test(self, facts: Facts) -> Value:
        ordered = tuple(sorted(facts.items(), key=lambda fact: (self._order[fact[0].condition], fact[0].is_true)))
        if ordered not in self._tests:
            answers = (self._answer(*fact) for fact in ordered)
            self._tests[ordered] = reduce(lambda x, y: self._builder.op(Op.AND, x, y), answers)
        return self._tests[ordered]

    def _answer(self, predicate: Predicate, reach: int) -> Value:
        builder = self._builder
        answer = builder.op(Op.XOR, self._copy(predicate.condition), not predicate.is_true)
        if not reach:
            return answer
        votes = builder.emit(Op.BALLOT, Type.I32, answer, Constant(Type.I32, 0))
        near = builder.op(Op.LSHR, votes, builder.op(Op.AND, builder.query(Op.LANE_ID), ~reach))
        voters = sum(1 << lane for lane in range(ANY_LANE + 1) if not lane & ~reach)
        return builder.op(Op.NE, builder.op(Op.AND, near, voters), 0)

    def _copy(self, condition: Register) -> Value:
        missing = set()
        pending = [condition]
        while pending:
            if (register := pending.pop()) not in missing and register not in self._copies:
                missing.add(register)
                pending += self._needs.settled[register].registers
        for register in sorted(missing, key=self._order.__getitem__):
            made = self._needs.settled[register]
            self._copies[register] = copy = Register(register.type)
            args = tuple(self._copies.get(arg, arg) for arg in made.args)
            self.instructions.append(replace(made, result=copy, args=args))
        return self._copies[condition]
