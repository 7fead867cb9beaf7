"""Launches whose last workgroups are smaller than the others, as OpenCL 2.0 allows.

The engine still starts whole groups. The lanes that are not there return at once, and no barrier waits for them.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from warpsafe.errors import InputError
from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.opencl import work_items
from warpsafe.frontends.opencl.work_items import linear
from warpsafe.ir import Builder, Call, Constant, Function, Instruction, Kernel, Op, Register, Type, Value
from warpsafe.ir.ops import COLLECTIVES

AXES = range(3)
SEES_SUBGROUPS = COLLECTIVES | {Op.LANE_ID, Op.SUBGROUP_ID, Op.SUBGROUP_COUNT, Op.SUBGROUP_SIZE}
# As the operands of a return, these are an empty range of barriers that the lane went round.
NO_BARRIERS_SKIPPED = (Constant(Type.I32, 1), Constant(Type.I32, 0))


class UnevenGroups:
    """The kernel is first written as if each group had the engine's size, and `finish` corrects what it asks."""

    def __init__(self, sides: str) -> None:
        if not all(each.isdecimal() and len(each) < 5 for each in sides.split(",")):
            raise InputError(f"{sides!r} is no size of a workgroup")
        self._last = (*map(int, sides.split(",")), 0, 0)[:3]
        self._helpers: dict[tuple[Callable[..., Value], tuple[int, ...]], Function] = {}
        self._is_packed = False

    def lower(self, call: BuiltinCall) -> Sequence[Value] | None:
        """The functions that speak of the size that was enqueued."""
        by_axis = {"get_global_id": self._offset_id, "get_global_size": self._global_size}
        by_axis["get_enqueued_local_size"] = lambda builder, axis: self._hidden(builder, _enqueued_size, axis)
        if call.name in by_axis:
            return work_items.by_axis(call, by_axis[call.name])
        if call.name == "get_enqueued_num_sub_groups":
            return [self._hidden(call.builder, _enqueued_subgroups)]
        if call.name == "get_global_linear_id":
            ids = [self._global_id(call.builder, axis) for axis in AXES]
            index = linear(call.builder, ids, [self._global_size(call.builder, axis) for axis in AXES])
            return [call.builder.resize(index, call.result[0])]
        return None

    def finish(self, kernel: Kernel, instructions: Iterable[Instruction]) -> None:
        """Subgroups are cut from the lanes that are there. Where nothing can tell, lanes keep the engine's ids."""
        instructions = list(instructions)
        self._is_packed = any(each.op in SEES_SUBGROUPS for each in instructions)
        corrections: dict[Op, Callable[..., Value]] = {
            Op.GROUP_SIZE: self._size,
            Op.LOCAL_ID: self._local_id,
            Op.LOCAL_INDEX: self._local_index,
            Op.SUBGROUP_COUNT: self._subgroups,
        }
        for each in instructions:
            if each.op in corrections and each.result:
                axis = tuple(arg.bits for arg in each.args if isinstance(arg, Constant))
                helper = self._helper(Builder(Function(""), each.position), corrections[each.op], *axis)
                each.op = Op.CALL
                each.detail = Call(helper, (each.result,))
                each.result = None
                each.args = ()
        builder = Builder(kernel.function, kernel.position)
        body = kernel.function.blocks[0]
        start = kernel.function.blocks.pop()
        kernel.function.blocks.insert(0, start)
        absent = builder.new_block()
        builder.branch(self._is_there(builder), body, absent)
        builder.block = absent
        builder.leave(*NO_BARRIERS_SKIPPED)
        sides = " and ".join(f"{side} in {axis}" for axis, side in zip("xyz", self._last, strict=True) if side)
        kernel.notes += (f"the workgroups are uneven: the last have a size of {sides}",)

    def _hidden(self, builder: Builder, write: Callable[..., Value], *axis: int) -> Value:
        """In a function of its own, which `finish` does not see."""
        return builder.call(self._helper(builder, write, *axis), [], [Type.I32])[0]

    def _helper(self, caller: Builder, write: Callable[..., Value], *axis: int) -> Function:
        if (write, axis) not in self._helpers:
            builder = Builder(Function("uneven"), caller.position._replace(line=0))
            builder.leave(write(builder, *axis))
            self._helpers[write, axis] = builder.function
        return self._helpers[write, axis]

    def _global_id(self, builder: Builder, axis: int) -> Value:
        first = builder.op(Op.MUL, builder.query(Op.GROUP_ID, axis), self._hidden(builder, _enqueued_size, axis))
        return builder.op(Op.ADD, first, builder.query(Op.LOCAL_ID, axis))

    def _offset_id(self, builder: Builder, axis: int) -> Value:
        return work_items.with_offset(builder, self._global_id(builder, axis), axis)

    def _global_size(self, builder: Builder, axis: int) -> Value:
        size = self._hidden(builder, _enqueued_size, axis)
        before = builder.op(Op.MUL, builder.op(Op.SUB, builder.query(Op.GROUP_COUNT, axis), 1), size)
        return builder.op(Op.ADD, before, builder.op(Op.UMIN, size, self._last[axis] or size))

    def _size(self, builder: Builder, axis: int) -> Value:
        if not self._last[axis]:
            return _enqueued_size(builder, axis)
        following = builder.op(Op.ADD, builder.query(Op.GROUP_ID, axis), 1)
        is_last = builder.op(Op.EQ, following, builder.query(Op.GROUP_COUNT, axis))
        size = _enqueued_size(builder, axis)  # in a launch that has been shrunk, it may be the smaller
        return builder.select(is_last, builder.op(Op.UMIN, size, self._last[axis]), size)

    def _lanes(self, builder: Builder, axes: int = 3) -> Value:
        one: Value = Constant(Type.I32, 1)
        return reduce(lambda total, axis: builder.op(Op.MUL, total, self._size(builder, axis)), range(axes), one)

    def _local_index(self, builder: Builder) -> Value:
        if not self._is_packed:
            ids = [builder.query(Op.LOCAL_ID, axis) for axis in AXES]
            return linear(builder, ids, [self._size(builder, axis) for axis in AXES])
        before = builder.op(Op.MUL, builder.query(Op.SUBGROUP_ID), builder.query(Op.SUBGROUP_SIZE))
        return builder.op(Op.ADD, before, builder.query(Op.LANE_ID))

    def _local_id(self, builder: Builder, axis: int) -> Value:
        if not self._is_packed:
            return builder.query(Op.LOCAL_ID, axis)
        row = builder.op(Op.UDIV, self._local_index(builder), self._lanes(builder, axis))
        return builder.op(Op.UREM, row, self._size(builder, axis))

    def _subgroups(self, builder: Builder) -> Value:
        whole = builder.op(Op.UDIV, builder.op(Op.SUB, self._lanes(builder), 1), builder.query(Op.SUBGROUP_SIZE))
        return builder.op(Op.ADD, whole, 1)

    def _is_there(self, builder: Builder) -> Register:
        if self._is_packed:
            return builder.op(Op.ULT, self._local_index(builder), self._lanes(builder))
        inside = (builder.op(Op.ULT, builder.query(Op.LOCAL_ID, axis), self._size(builder, axis)) for axis in AXES)
        return reduce(lambda x, y: builder.op(Op.AND, x, y), inside)


def _enqueued_size(builder: Builder, axis: int) -> Value:
    return builder.query(Op.GROUP_SIZE, axis)


def _enqueued_subgroups(builder: Builder) -> Value:
    return builder.query(Op.SUBGROUP_COUNT)
