"""A rough run of a kernel's branches, for one lane of each of many launches at once.

It follows integers exactly, takes a loop twice at most, and tosses a coin for floats and for what other lanes wrote
in arrays.
So it only suggests arguments; a real run tells what they reach.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpsafe.inputs.guess.origins import Origins, ScalarArgument
from warpsafe.inputs.guess.shapes import LaunchShape
from warpsafe.ir import Address, Block, Constant, Function, Instruction, Op, Register, Space, Type, Value, Variable
from warpsafe.passes.loops import BlockOrder, Loop

Numbers = NDArray[np.int64]  # one for each launch, sign-extended
Mask = NDArray[np.bool_]
Input = ScalarArgument | Variable  # of a buffer: the number that fills it

AS_GUESSED = -(1 << 40)  # in place of a buffer's number
SUBGROUP_SIZE = 32
MOST_REPEATED_DEPTH = 2
OUTCOMES = 4  # of an operation that is not followed

SIGNED: dict[Op, Callable[..., Any]] = {
    **{Op.MOVE: np.positive, Op.SEXT: np.positive, Op.SELECT: np.where, Op.OFFSET: lambda a, i, step: a + i * step},
    **{Op.ADD: np.add, Op.SUB: np.subtract, Op.MUL: np.multiply, Op.SREM: np.fmod},
    **{Op.AND: np.bitwise_and, Op.OR: np.bitwise_or, Op.XOR: np.bitwise_xor},
    **{Op.SHL: np.left_shift, Op.ASHR: np.right_shift, Op.SMIN: np.minimum, Op.SMAX: np.maximum},
    **{Op.EQ: np.equal, Op.NE: np.not_equal, Op.SLT: np.less, Op.SLE: np.less_equal},
    Op.FREEZE: lambda value: value,
    Op.UNDEFINED_IF: lambda value, _: value,
    Op.SDIV: lambda a, b: (a - np.fmod(a, b)) // b,
}
UNSIGNED: dict[Op, Callable[..., Any]] = {
    **{Op.ZEXT: np.positive, Op.UDIV: np.floor_divide, Op.UREM: np.remainder, Op.LSHR: np.right_shift},
    **{Op.UMIN: np.minimum, Op.UMAX: np.maximum, Op.ULT: np.less, Op.ULE: np.less_equal},
    Op.UMULHI: lambda a, b: a * b >> np.uint64(32),
}


class Sketch:
    def __init__(self, function: Function, origins: Origins) -> None:
        self._origins, self._entry = origins, function.blocks[0]
        self._order = BlockOrder(function).order
        self._starts = {block: index for index, block in enumerate(self._order)}
        tests = (each for each in function.instructions() if each.op in (Op.BRANCH, Op.ASSERT))
        stores = [each for each in function.instructions() if each.op is Op.STORE and _shared_word(each)]
        passed: dict[Value | None, list[Value]] = {}
        for store in stores:
            passed.setdefault(store.args[0], []).append(store.args[1])
        deciding = origins.traffic.flow.sources(
            (test.args[0] for test in tests), lambda load: passed.get(_shared_word(load), ())
        )
        others = {each for each in function.instructions() if each.op is Op.ASSERT}.union(stores)
        self._steps = {
            block: [each for each in block.instructions if each.result in deciding or each in others]
            for block in function.blocks
        }
        steps = [each for block in function.blocks for each in self._steps[block]]
        self._loads = {each: found for each in steps if (found := self._input(each))}
        self.inputs = list(dict.fromkeys(self._loads.values()))
        self.size = len(steps) + len(function.blocks)
        self.constants = sorted(
            {
                1 << arg.bits % 16 if each.op in (Op.SHL, Op.LSHR, Op.ASHR) else arg.signed
                for each in steps
                for arg in each.args
                if isinstance(arg, Constant) and not arg.type.is_float and each.op is not Op.OFFSET
            }
        )

    def _input(self, load: Instruction) -> Input | None:
        if load.op is not Op.LOAD or not load.result or load.result.type.is_float:
            return None
        buffers = [variable for variable in self._origins.traffic.accesses[load] if variable.is_argument]
        return self._origins.scalar(load) or (buffers[0] if len(buffers) == 1 else None)

    def run(
        self, shape: LaunchShape, inputs: Mapping[Input, Numbers], random: np.random.Generator
    ) -> dict[Block, Mask]:
        """For each block, the launches whose lane ran it with no assertion failed."""
        count = len(next(iter(inputs.values())))
        nobody, zeros = np.zeros(count, bool), np.zeros(count, np.int64)
        ids = _ids(shape, count, random)
        registers: dict[Value | None, Numbers] = {}  # and shared words
        waiting, reached = {self._entry: ~nobody}, dict.fromkeys(self._steps, nobody)

        def value(arg: Value) -> Numbers:
            if isinstance(arg, Register):
                return registers.get(arg, zeros)
            number = arg.offset if isinstance(arg, Address) else arg.signed if isinstance(arg, Constant) else 1 << 20
            return np.array([number], np.int64)

        def compute(step: Instruction, type: Type) -> Any:
            args = list(map(value, step.args))
            if step.op in SIGNED:
                return SIGNED[step.op](*args)
            if step.op in UNSIGNED:
                masks = (np.uint64(arg.type.mask) for arg in step.args)
                return UNSIGNED[step.op](*(x.view(np.uint64) & mask for x, mask in zip(args, masks, strict=True)))
            if isinstance(source := self._loads.get(step), ScalarArgument):
                return inputs[source]
            if source:
                usual = 0 if source in self._origins.traffic.written else args[0] // type.size
                return np.where(inputs[source] == AS_GUESSED, usual, inputs[source])
            if (word := _shared_word(step)) in registers:
                return registers[word]
            known = ids.get((step.op, int(args[0][0]) if args else 0))
            return random.integers(OUTCOMES, size=count) if known is None else known

        def assign(place: Value, numbers: Numbers, mask: Mask) -> None:
            """The first time, also for lanes that are elsewhere: their group's leader may store it for them."""
            registers[place] = np.where(mask, numbers, registers.get(place, numbers))

        def send(block: Block, mask: Mask) -> None:
            waiting[block] = waiting.get(block, nobody) | mask

        index, repeated = 0, set[Loop]()
        while index < len(self._order):
            item, index = self._order[index], index + 1
            if isinstance(item, Loop):
                if item not in repeated and item.depth <= MOST_REPEATED_DEPTH and item.header in waiting:
                    repeated.add(item)
                    index = self._starts[item.header]
                    continue
                repeated.discard(item)
                exits = (target for block in item.blocks for target in block.successors if target not in item.members)
                if item.header in waiting:
                    send(next(exits, Block()), waiting.pop(item.header))
            elif (mask := waiting.pop(item, nobody)).any():
                for step in self._steps[item]:
                    if step.op is Op.STORE:
                        assign(step.args[0], value(step.args[1]), mask)
                        continue
                    if not step.result:
                        mask = mask & (value(step.args[0]) != 0)
                        continue
                    spare = 64 - step.result.type.bits
                    with np.errstate(all="ignore"):
                        numbers = np.asarray(compute(step, step.result.type)).astype(np.int64) << spare >> spare
                    assign(step.result, numbers, mask)
                reached[item] = reached[item] | mask
                taken = value(item.end.args[0]) != 0 if item.end.op is Op.BRANCH else mask
                for target, side in zip(item.successors, (taken, ~taken), strict=False):
                    send(target, mask & side)
        return reached


def _shared_word(access: Instruction) -> Address | None:
    """A fixed place in shared memory, as where one lane leaves a flag for its group."""
    address = access.args[0] if access.op in (Op.LOAD, Op.STORE) else None
    return address if isinstance(address, Address) and address.variable.space is Space.SHARED else None


def _ids(shape: LaunchShape, count: int, random: np.random.Generator) -> dict[tuple[Op, int], Numbers | int]:
    """The first lane and the first group often have work of their own, so they are picked often."""
    ids: dict[tuple[Op, int], Any] = {}
    for (op, total), sizes in zip(((Op.GROUP_ID, Op.GROUP_COUNT), (Op.LOCAL_ID, Op.GROUP_SIZE)), shape, strict=True):
        is_other = random.integers(2, size=count)
        for axis, size in enumerate((*sizes, 1, 1)[:3]):
            ids[op, axis], ids[total, axis] = is_other * random.integers(size, size=count), size
    index = reduce(lambda outer, axis: outer * ids[Op.GROUP_SIZE, axis] + ids[Op.LOCAL_ID, axis], (2, 1, 0), 0)
    return ids | {
        (Op.LOCAL_INDEX, 0): index,
        (Op.LANE_ID, 0): index % SUBGROUP_SIZE,
        (Op.SUBGROUP_ID, 0): index // SUBGROUP_SIZE,
        (Op.SUBGROUP_SIZE, 0): SUBGROUP_SIZE,
        (Op.SUBGROUP_COUNT, 0): -(-int(np.prod(shape.group_size)) // SUBGROUP_SIZE),
    }
