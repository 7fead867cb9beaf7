"""Where a work-item is in its launch."""

from collections.abc import Callable, Sequence

from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.llvm.arithmetic import pick
from warpsafe.ir import Builder, Constant, Op, Type, Value


def global_size(builder: Builder, axis: int) -> Value:
    return builder.op(Op.MUL, builder.query(Op.GROUP_COUNT, axis), builder.query(Op.GROUP_SIZE, axis))


def group_lanes(builder: Builder) -> Value:
    x, y, z = (builder.query(Op.GROUP_SIZE, axis) for axis in range(3))
    return builder.op(Op.MUL, builder.op(Op.MUL, x, y), z)


def subgroup_lanes(builder: Builder) -> Value:
    """A group's last subgroup may be short."""
    width = builder.query(Op.SUBGROUP_SIZE)
    before = builder.op(Op.MUL, builder.query(Op.SUBGROUP_ID), width)
    return builder.op(Op.UMIN, width, builder.op(Op.SUB, group_lanes(builder), before))


def linear(builder: Builder, coordinates: Sequence[Value], sizes: Sequence[Value]) -> Value:
    """The first coordinate varies fastest."""
    index = coordinates[-1]
    for axis in reversed(range(len(coordinates) - 1)):
        index = builder.op(Op.ADD, builder.op(Op.MUL, index, sizes[axis]), coordinates[axis])
    return index


def _global_linear_id(builder: Builder) -> Value:
    return linear(
        builder, [builder.global_id(axis) for axis in range(3)], [global_size(builder, axis) for axis in (0, 1)]
    )


def _global_offset(builder: Builder, axis: int) -> Value:
    return builder.emit(Op.GLOBAL_OFFSET, Type.I64, Constant(Type.I32, axis))


def with_offset(builder: Builder, index: Value, axis: int) -> Value:
    return builder.op(Op.ADD, builder.resize(index, Type.I64), _global_offset(builder, axis))


def _global_id(builder: Builder, axis: int) -> Value:
    return with_offset(builder, builder.global_id(axis), axis)


# With what each gives for an axis past the third.
BY_AXIS: dict[str, tuple[Callable[[Builder, int], Value], int]] = {
    "get_global_id": (_global_id, 0),
    "get_global_size": (global_size, 1),
    "get_global_offset": (_global_offset, 0),
    "get_local_id": (lambda builder, axis: builder.query(Op.LOCAL_ID, axis), 0),
    "get_local_size": (lambda builder, axis: builder.query(Op.GROUP_SIZE, axis), 1),
    "get_enqueued_local_size": (lambda builder, axis: builder.query(Op.GROUP_SIZE, axis), 1),
    "get_group_id": (lambda builder, axis: builder.query(Op.GROUP_ID, axis), 0),
    "get_num_groups": (lambda builder, axis: builder.query(Op.GROUP_COUNT, axis), 1),
}
QUERIES = {
    "get_work_dim": Op.DIMENSIONS,
    "get_local_linear_id": Op.LOCAL_INDEX,
    "get_sub_group_id": Op.SUBGROUP_ID,
    "get_sub_group_local_id": Op.LANE_ID,
    "get_max_sub_group_size": Op.SUBGROUP_SIZE,
    "get_num_sub_groups": Op.SUBGROUP_COUNT,
    "get_enqueued_num_sub_groups": Op.SUBGROUP_COUNT,
}
COMPUTED = {"get_global_linear_id": _global_linear_id, "get_sub_group_size": subgroup_lanes}


def by_axis(call: BuiltinCall, query: Callable[[Builder, int], Value]) -> Sequence[Value]:
    builder = call.builder
    (axis,) = call.scalars
    if isinstance(axis, Constant) and axis.bits < 3:
        value = query(builder, axis.bits)
    else:
        values = [query(builder, each) for each in range(3)]
        value = pick(builder, [*values, Constant(values[0].type, BY_AXIS[call.name][1])], axis)
    return [builder.resize(value, call.result[0])]


def lower(call: BuiltinCall) -> Sequence[Value] | None:
    builder = call.builder
    if call.name in BY_AXIS:
        return by_axis(call, BY_AXIS[call.name][0])
    if call.name in QUERIES:
        value: Value = builder.query(QUERIES[call.name])
    elif call.name in COMPUTED:
        value = COMPUTED[call.name](builder)
    else:
        return None
    return [builder.resize(value, call.result[0])]
