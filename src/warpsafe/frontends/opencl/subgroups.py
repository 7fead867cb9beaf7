"""The cl_khr_subgroup* extensions, and the shuffles and block transfers of cl_intel_subgroups."""

import math
import re
from collections.abc import Callable, Sequence
from functools import reduce

from warpsafe.frontends.cases import each_case
from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.llvm.arithmetic import pick
from warpsafe.frontends.opencl.atomics import combiner
from warpsafe.frontends.opencl.participation import require_uniform, require_whole_subgroup
from warpsafe.frontends.opencl.work_items import subgroup_lanes
from warpsafe.ir import Access, Breach, Builder, Constant, Op, Reduction, Register, Rule, Type, Value

ARITHMETIC = re.compile(
    r"sub_group_(?:non_uniform_|clustered_)?(reduce|scan_inclusive|scan_exclusive)_(logical_)?(add|mul|min|max|and|or|xor)"
)
BLOCK = re.compile(r"intel_sub_group_block_(read|write)\d?")
MASK = re.compile(r"get_sub_group_(eq|ge|gt|le|lt)_mask")
FOR_ALL_LANES = re.compile(rf"sub_group_(all|any|broadcast|(reduce|scan_\w+)_(add|min|max))|{BLOCK.pattern}")
UNIFORM_SECOND = {
    **dict.fromkeys(("sub_group_broadcast", "sub_group_non_uniform_broadcast"), "id"),
    **dict.fromkeys(("sub_group_rotate", "sub_group_clustered_rotate"), "distance"),
}
BLOCK_WRITE_ALIGNMENT = 16
SCANS = {"reduce": Op.REDUCE, "scan_inclusive": Op.INCLUSIVE_SCAN, "scan_exclusive": Op.EXCLUSIVE_SCAN}
CLUSTERS = {1 << power: 1 << power for power in range(8)}
WORDS = range(4)  # of a ballot

Values = Sequence[Value]


def lower(call: BuiltinCall) -> Values | None:
    builder, name = call.builder, call.name
    _check_rules(call)
    if match := ARITHMETIC.fullmatch(name):
        return [_arithmetic(call, SCANS[match[1]], match[3], is_logical=bool(match[2]))]
    if match := MASK.fullmatch(name):
        return _mask(builder, match[1])
    if BLOCK.fullmatch(name):
        return _block_transfer(call)
    if name in ("intel_sub_group_shuffle_down", "intel_sub_group_shuffle_up"):
        return _shuffle_across_two(builder, *call.args, is_down=name.endswith("down"))
    prefix = re.match(r"(?:intel_)?sub_group_(?:non_uniform_)?", name)
    name = name[prefix.end() :] if prefix else ""
    if name in SOURCE_LANES:
        source = SOURCE_LANES[name](builder, builder.query(Op.LANE_ID), *call.scalars[1:])
        return [builder.emit(Op.SHUFFLE, x.type, x, source) for x in call.args[0]]
    if name in SCALARS:
        return [builder.resize(SCALARS[name](builder, *call.args), call.result[0])]
    if name == "broadcast_first":
        return [builder.emit(Op.FIRST, x.type, x) for x in call.args[0]]
    if name == "ballot":
        holds = builder.op(Op.NE, call.args[0][0], 0)
        return [builder.emit(Op.BALLOT, Type.I32, holds, Constant(Type.I32, word)) for word in WORDS]
    return None


def _check_rules(call: BuiltinCall) -> None:
    builder, name = call.builder, call.name
    if FOR_ALL_LANES.fullmatch(name):
        require_whole_subgroup(call)
    if name in UNIFORM_SECOND:
        require_uniform(call, UNIFORM_SECOND[name], call.args[1])
    if name == "sub_group_broadcast":
        breach = Breach(Rule.SUBGROUP_OPERAND, "broadcasts from lane {}, which its subgroup does not have")
        builder.effect(Op.REQUIRE_BELOW, call.args[1][0], subgroup_lanes(builder), detail=breach)
    elif name == "sub_group_inverse_ballot":
        require_uniform(call, "ballot", call.args[0])
    elif name.startswith("sub_group_clustered_"):
        require_uniform(call, "cluster size", call.args[-1])
        (size,) = call.args[-1]
        below = builder.op(Op.SUB, call.args[-1][0], 1)
        is_power = builder.op(Op.EQ, builder.op(Op.AND, size, below), 0)
        fits = builder.op(Op.ULT, below, builder.query(Op.SUBGROUP_SIZE))
        clause = f"gives `{name}` clusters of {{}}, which is no power of two up to the subgroup's size"
        builder.require_of(builder.op(Op.AND, is_power, fits), size, Breach(Rule.SUBGROUP_OPERAND, clause))
    elif BLOCK.fullmatch(name):
        require_uniform(call, "pointer", call.args[0])
        is_full = builder.op(Op.EQ, subgroup_lanes(builder), builder.query(Op.SUBGROUP_SIZE))
        builder.require(is_full, Breach(Rule.WHOLE_SUBGROUP, f"calls `{name}` in a subgroup that is not full"))
        if not call.result:
            is_aligned = builder.op(Op.EQ, builder.op(Op.UREM, call.args[0][0], BLOCK_WRITE_ALIGNMENT), 0)
            clause = f"gives `{name}` a pointer that is not aligned to {BLOCK_WRITE_ALIGNMENT} bytes"
            builder.require(is_aligned, Breach(Rule.SUBGROUP_OPERAND, clause))


def identity(combine: Op, type: Type) -> Constant:
    identities = {
        **{Op.MUL: 1, Op.FMUL: 1, Op.AND: -1, Op.UMIN: -1, Op.FMIN: math.inf, Op.FMAX: -math.inf},
        **{Op.SMIN: type.mask >> 1, Op.SMAX: 1 << (type.bits - 1)},
    }
    return Constant.of(type, identities.get(combine, 0))


def truth(builder: Builder, x: Value) -> Value:
    """0 or 1, as an I32."""
    return builder.resize(builder.op(Op.NE, x, 0), Type.I32)


def _arithmetic(call: BuiltinCall, op: Op, operation: str, *, is_logical: bool) -> Value:
    builder = call.builder
    (x, *cluster_size) = call.scalars
    x = truth(builder, x) if is_logical else x
    combine = combiner(operation, x.type, signed=call.signed)
    if op is Op.EXCLUSIVE_SCAN:
        first = Constant(x.type, 1) if is_logical and combine is Op.AND else identity(combine, x.type)
        return builder.emit(op, x.type, x, first, detail=Reduction(combine))
    if not cluster_size:
        return builder.emit(op, x.type, x, detail=Reduction(combine))
    result = Register(x.type)
    for cluster in each_case(builder, cluster_size[0], CLUSTERS):
        builder.assign(result, builder.emit(op, x.type, x, detail=Reduction(combine, cluster)))
    return result


def _rotated(builder: Builder, lane: Value, delta: Value, cluster: Value | None = None) -> Value:
    within = builder.op(Op.SUB, cluster or builder.query(Op.SUBGROUP_SIZE), 1)
    first = builder.op(Op.SUB, lane, builder.op(Op.AND, lane, within))
    return builder.op(Op.ADD, first, builder.op(Op.AND, builder.op(Op.ADD, lane, delta), within))


SOURCE_LANES: dict[str, Callable[..., Value]] = {
    "broadcast": lambda builder, lane, index: index,
    "shuffle": lambda builder, lane, index: index,
    "shuffle_xor": lambda builder, lane, mask: builder.op(Op.XOR, lane, mask),
    "shuffle_up": lambda builder, lane, delta: builder.op(Op.SUB, lane, delta),
    "shuffle_down": lambda builder, lane, delta: builder.op(Op.ADD, lane, delta),
    "rotate": _rotated,
    "clustered_rotate": _rotated,
}


def _shuffle_across_two(builder: Builder, first: Values, second: Values, delta: Values, *, is_down: bool) -> Values:
    """Reads from two subgroups' worth of values laid end to end."""
    width, lane = builder.query(Op.SUBGROUP_SIZE), builder.query(Op.LANE_ID)
    start, step = (lane, Op.ADD) if is_down else (builder.op(Op.ADD, lane, width), Op.SUB)
    index = builder.op(step, start, delta[0])
    in_first = builder.op(Op.ULT, index, width)
    source = builder.select(in_first, index, builder.op(Op.SUB, index, width))
    return [
        builder.select(
            in_first, builder.emit(Op.SHUFFLE, x.type, x, source), builder.emit(Op.SHUFFLE, y.type, y, source)
        )
        for x, y in zip(first, second, strict=True)
    ]


def _block_transfer(call: BuiltinCall) -> Values:
    builder = call.builder
    width = builder.query(Op.SUBGROUP_SIZE)
    stored = call.args[1] if len(call.args) > 1 else []
    types = call.result or [value.type for value in stored]
    own = builder.offset(call.args[0][0], builder.query(Op.LANE_ID), types[0].size)
    addresses = [builder.offset(own, width, row * type.size) if row else own for row, type in enumerate(types)]
    for address, value in zip(addresses, stored, strict=False):
        builder.store(address, value)
    return [builder.load(type, at, Access(incidental=True)) for type, at in zip(call.result, addresses, strict=False)]


def _lanes_below(builder: Builder, count: Value) -> Values:
    """The ballot of the first `count` lanes."""
    words = []
    for word in WORDS:
        bits = builder.op(Op.SMIN, builder.op(Op.SMAX, builder.op(Op.SUB, count, 32 * word), 0), 32)
        words.append(builder.resize(builder.op(Op.SUB, builder.op(Op.SHL, Constant(Type.I64, 1), bits), 1), Type.I32))
    return words


def _mask(builder: Builder, relation: str) -> Values:
    lane = builder.query(Op.LANE_ID)
    none = Constant(Type.I32, 0)
    after = builder.op(Op.ADD, lane, 1)
    size = subgroup_lanes(builder)
    spans: dict[str, Values] = {
        "eq": (lane, after),
        "ge": (lane, size),
        "gt": (after, size),
        "le": (none, after),
        "lt": (none, lane),
    }
    start, stop = (_lanes_below(builder, bound) for bound in spans[relation])
    return [builder.op(Op.XOR, x, y) for x, y in zip(start, stop, strict=True)]


def _below(builder: Builder, ballot: Values, count: Value) -> Values:
    return [builder.op(Op.AND, x, y) for x, y in zip(ballot, _lanes_below(builder, count), strict=True)]


def _count(builder: Builder, ballot: Values, lanes: Value) -> Value:
    counts: list[Value] = [builder.op(Op.POPCOUNT, word) for word in _below(builder, ballot, lanes)]
    return reduce(lambda x, y: builder.op(Op.ADD, x, y), counts)


def _bit(builder: Builder, ballot: Values, index: Value) -> Value:
    word = pick(builder, ballot, builder.op(Op.LSHR, index, 5))
    bit = builder.op(Op.AND, builder.op(Op.LSHR, word, index), 1)
    is_absent = builder.op(Op.ULE, subgroup_lanes(builder), index)
    return builder.undefined_if(is_absent, bit, "takes a ballot's bit for a lane that its subgroup does not have")


def _find(builder: Builder, ballot: Values, *, highest: bool) -> Value:
    words = list(enumerate(_below(builder, ballot, subgroup_lanes(builder))))
    found: Value = Constant.of(Type.I32, -1)
    for number, word in words if highest else reversed(words):
        bit = builder.op(Op.XOR, builder.op(Op.CLZ, word), 31) if highest else builder.op(Op.CTZ, word)
        found = builder.select(builder.op(Op.NE, word, 0), builder.op(Op.ADD, bit, 32 * number), found)
    return builder.undefined_if(builder.op(Op.EQ, found, -1), found, "looks for a set bit in a ballot that has none")


def _vote(builder: Builder, combine: Op, predicate: Value) -> Value:
    return builder.emit(Op.REDUCE, Type.I32, truth(builder, predicate), detail=Reduction(combine))


def _is_first(builder: Builder, x: Value) -> Value:
    """Whether `x` equals that of the lowest active lane."""
    return builder.op(Op.FEQ if x.type.is_float else Op.EQ, x, builder.emit(Op.FIRST, x.type, x))


SCALARS: dict[str, Callable[..., Value]] = {
    "all": lambda builder, x: _vote(builder, Op.AND, x[0]),
    "any": lambda builder, x: _vote(builder, Op.OR, x[0]),
    "all_equal": lambda builder, x: _vote(builder, Op.AND, _is_first(builder, x[0])),
    "elect": lambda builder: _is_first(builder, builder.query(Op.LANE_ID)),
    "inverse_ballot": lambda builder, ballot: _bit(builder, ballot, builder.query(Op.LANE_ID)),
    "ballot_bit_extract": lambda builder, ballot, index: _bit(builder, ballot, index[0]),
    "ballot_bit_count": lambda builder, ballot: _count(builder, ballot, subgroup_lanes(builder)),
    "ballot_exclusive_scan": lambda builder, ballot: _count(builder, ballot, builder.query(Op.LANE_ID)),
    "ballot_inclusive_scan": lambda builder, ballot: _count(
        builder, ballot, builder.op(Op.ADD, builder.query(Op.LANE_ID), 1)
    ),
    "ballot_find_lsb": lambda builder, ballot: _find(builder, ballot, highest=False),
    "ballot_find_msb": lambda builder, ballot: _find(builder, ballot, highest=True),
}
