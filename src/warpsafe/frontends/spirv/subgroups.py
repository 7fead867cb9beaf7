"""Subgroup operations, of SPIR-V 1.3 and of the extensions before it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from warpsafe.frontends.spirv import bits
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, Handler, Handlers, Result
from warpsafe.frontends.spirv.checks import require_uniform
from warpsafe.frontends.spirv.enums import ExecutionMode, GroupOperation
from warpsafe.frontends.spirv.problems import RefusedError, not_modelled, require
from warpsafe.frontends.spirv.promises import Helpers
from warpsafe.frontends.spirv.synchronization import scope_of
from warpsafe.ir import Breach, Builder, Constant, Op, Reduction, Rule, Scope, Type, Value, quads
from warpsafe.ir.ops import FLOAT_ARITHMETIC
from warpsafe.ir.quads import QUAD_LANES

handlers = Handlers()

MASK_WORDS = 4
MOST_LANES = 32 * MASK_WORDS
ARITHMETIC = {
    **{"IAdd": Op.ADD, "IMul": Op.MUL, "SMin": Op.SMIN, "UMin": Op.UMIN, "SMax": Op.SMAX, "UMax": Op.UMAX},
    **{"FAdd": Op.FADD, "FMul": Op.FMUL, "FMin": Op.FMIN, "FMax": Op.FMAX},
    **{f"{kind}{op.name.title()}": op for kind in ("Bitwise", "Logical") for op in (Op.AND, Op.OR, Op.XOR)},
}
COMBINES = {
    **{f"GroupNonUniform{name}": op for name, op in ARITHMETIC.items()},
    **{f"Group{name}NonUniformAMD": op for name, op in ARITHMETIC.items()},
}
IDENTITIES = {Op.MUL: 1, Op.FMUL: 1, Op.AND: -1, Op.UMIN: -1, Op.FMIN: math.inf, Op.FMAX: -math.inf}

RELATIVE_SHUFFLES = {
    "GroupNonUniformShuffleXor": Op.XOR,
    "GroupNonUniformShuffleUp": Op.SUB,
    "GroupNonUniformShuffleDown": Op.ADD,
}
# They only look at a mask, so no other lane has a part in them.
OF_MASKS = ("InverseBallot", "BitExtract", "BitCount", "FindLSB", "FindMSB")


def minding_helpers(handler: Handler, body: Body, instruction: Instruction) -> Result:
    """Where helpers sit an operation out, the others make it among themselves.

    A helper's own result may be anything. It keeps what all lanes would get, so a loop that takes each lane's value in
    turn ends for it too.
    """
    builder = body.builder
    symbols = body.symbols
    helpers = body.promises.helpers
    together = handler(body, instruction)
    is_maximal = ExecutionMode.MAXIMALLY_RECONVERGES in symbols.module.modes[symbols.entry.function]
    do_join = helpers is Helpers.JOIN or (helpers is Helpers.MAY_JOIN and is_maximal)
    is_unaffected = "Quad" in instruction.name or instruction.name.endswith(OF_MASKS)
    if do_join or is_unaffected or not symbols.entry.is_fragment_shader:
        return together
    assert isinstance(together, list)
    is_election = instruction.name == "GroupNonUniformElect"
    results = [builder.op(Op.FREEZE, Constant(Type.BOOL, 0) if is_election else x) for x in together]
    sits_out = builder.emit(Op.IS_HELPER if helpers is Helpers.SIT_OUT else Op.SITS_OUT, Type.BOOL)
    with builder.when(bits.invert(builder, sits_out)):
        apart = handler(body, instruction)
        assert isinstance(apart, list)
        for result, x in zip(results, apart, strict=True):
            builder.assign(result, x)
    return results


def read_in_quad(body: Body, value: Value, corner: Value) -> Value:
    """For the operations that take all four lanes."""
    if body.symbols.entry.is_fragment_shader:
        return body.builder.op(Op.QUAD_READ, value, corner)
    return quads.read_whole(body.builder, value, corner)


def lanes_below(builder: Builder, limit: Value) -> list[Value]:
    """The mask of the lanes before `limit`."""
    counts = [builder.op(Op.SMAX, builder.op(Op.SUB, limit, 32 * index), 0) for index in range(MASK_WORDS)]
    return [bits.low_bits(builder, Type.I32, count) for count in counts]


@handlers("GroupNonUniformElect")
def elect(body: Body, instruction: Instruction) -> Result:
    _operands(body, instruction)  # only to check the scope
    lane = body.builder.query(Op.LANE_ID)
    return [body.builder.op(Op.EQ, lane, body.builder.op(Op.FIRST, lane))]


@handlers("GroupNonUniformAll", "GroupNonUniformAny", "SubgroupAllKHR", "SubgroupAnyKHR")
def vote(body: Body, instruction: Instruction) -> Result:
    (condition,) = _operands(body, instruction)
    return [_vote(body.builder, Op.AND if "All" in instruction.name else Op.OR, body.scalar(condition))]


@handlers("GroupNonUniformQuadAllKHR", "GroupNonUniformQuadAnyKHR")
def quad_vote(body: Body, instruction: Instruction) -> Result:
    combine = Op.AND if "All" in instruction.name else Op.OR
    if body.promises.shuffles_in_quads:
        body.builder.require(quads.is_whole(body.builder), Breach(Rule.WHOLE_SUBGROUP, "votes without all of its quad"))
    return [_vote(body.builder, combine, body.scalar(instruction.operands[0]), QUAD_LANES)]


@handlers("GroupNonUniformAllEqual", "SubgroupAllEqualKHR")
def all_equal(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (value,) = _operands(body, instruction)
    same = [builder.op(Op.FEQ if x.type.is_float else Op.EQ, x, builder.op(Op.FIRST, x)) for x in body.scalars(value)]
    return [_vote(builder, Op.AND, bits.fold(builder, Op.AND, same))]


@handlers("GroupNonUniformBroadcastFirst", "SubgroupFirstInvocationKHR")
def first(body: Body, instruction: Instruction) -> Result:
    (value,) = _operands(body, instruction)
    return [body.builder.op(Op.FIRST, x) for x in body.scalars(value)]


@handlers("GroupNonUniformShuffle")
def shuffle(body: Body, instruction: Instruction) -> Result:
    value, lane = _operands(body, instruction)
    return _read_lane(body, value, _word(body, lane))


@handlers("GroupNonUniformBroadcast", "SubgroupReadInvocationKHR")
def broadcast(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (value, id) = _operands(body, instruction)
    lane = _word(body, id)
    require_uniform(builder, lane, clause="names another lane to broadcast from than its subgroup does")
    if body.promises.limits_shuffles:
        is_there = _vote(builder, Op.OR, builder.op(Op.EQ, builder.query(Op.LANE_ID), lane))
        builder.require(is_there, Breach(Rule.SUBGROUP_OPERAND, "broadcasts from a lane that is not active"))
    return _read_lane(body, value, lane)


@handlers(*RELATIVE_SHUFFLES)
def shuffle_relative(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    op = RELATIVE_SHUFFLES[instruction.name]
    (value, id) = _operands(body, instruction)
    step = _word(body, id)
    if body.promises.limits_shuffles:
        clause = f"shuffles with another {'mask' if op is Op.XOR else 'delta'} than its subgroup does"
        require_uniform(builder, step, clause=clause)
    # A huge delta must not wrap round to a lane that exists.
    return _read_lane(body, value, builder.op(op, builder.query(Op.LANE_ID), builder.op(Op.UMIN, step, MOST_LANES)))


@handlers("GroupNonUniformRotateKHR")
def rotate(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (value, id, *cluster) = _operands(body, instruction)
    own = builder.query(Op.LANE_ID)
    delta = _word(body, id)
    require_uniform(builder, delta, clause="rotates by another delta than its subgroup does")
    size = builder.op(Op.UMIN, builder.query(Op.SUBGROUP_SIZE), _cluster(body, cluster[0]) if cluster else MOST_LANES)
    mask = builder.op(Op.SUB, size, 1)
    within = builder.op(Op.AND, builder.op(Op.ADD, own, delta), mask)
    return _read_lane(body, value, builder.op(Op.OR, builder.op(Op.AND, own, bits.invert(builder, mask)), within))


@handlers("GroupNonUniformQuadSwap")
def quad_swap(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (value, direction) = _operands(body, instruction)
    require(body.number(direction) < QUAD_LANES - 1, "a quad has no such direction")
    partner = builder.op(Op.XOR, builder.query(Op.LANE_ID), body.number(direction) + 1)
    corner = builder.op(Op.AND, partner, QUAD_LANES - 1)
    return _read_corner(body, value, corner)


@handlers("GroupNonUniformQuadBroadcast")
def quad_broadcast(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (value, id) = _operands(body, instruction)
    corner = _word(body, id)
    if not (isinstance(corner, Constant) or body.promises.shuffles_in_quads):
        least = builder.emit(Op.REDUCE, Type.I32, corner, detail=Reduction(Op.UMIN, QUAD_LANES))
        breach = Breach(Rule.SUBGROUP_OPERAND, "names another lane to broadcast from than its quad does")
        builder.forbid(builder.op(Op.NE, corner, least), breach)
    is_outside = builder.op(Op.ULE, bits.word(QUAD_LANES), corner)
    results = _read_corner(body, value, builder.op(Op.AND, corner, QUAD_LANES - 1))
    return [builder.undefined_if(is_outside, x, "reads a lane of its quad whose number is not 0 to 3") for x in results]


@handlers(*COMBINES)
def combine(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    op = COMBINES[instruction.name]
    operation, value, *rest = _operands(body, instruction)
    scalars = body.scalars(value)
    require(scalars[0].type.is_float == (op in FLOAT_ARITHMETIC), "its operand has another type")
    match operation:
        case GroupOperation.REDUCE:
            return [builder.emit(Op.REDUCE, x.type, x, detail=Reduction(op)) for x in scalars]
        case GroupOperation.CLUSTERED_REDUCE:
            cluster = _cluster(body, rest[0])
            return [builder.emit(Op.REDUCE, x.type, x, detail=Reduction(op, cluster)) for x in scalars]
        case GroupOperation.INCLUSIVE_SCAN:
            return [builder.emit(Op.INCLUSIVE_SCAN, x.type, x, detail=Reduction(op)) for x in scalars]
        case GroupOperation.EXCLUSIVE_SCAN:
            identity = _identity(op, scalars[0].type)
            return [builder.emit(Op.EXCLUSIVE_SCAN, x.type, x, identity, detail=Reduction(op)) for x in scalars]
    # What is left is partitioned: each lane combines the lanes that its own mask names.
    members = _before(body, rest[0], _limit(builder, operation - GroupOperation.PARTITIONED_REDUCE))
    totals = [builder.op(Op.MOVE, _identity(op, x.type)) for x in scalars]
    own = [builder.op(Op.AND, *pair) for pair in zip(body.scalars(rest[0]), _active_lanes(builder), strict=True)]
    is_broken = builder.op(Op.XOR, _bit(builder, own, builder.query(Op.LANE_ID)), 1)
    with _each_active_lane(builder) as lane:
        unlike = bits.fold(builder, Op.OR, [builder.op(Op.NE, x, builder.op(Op.SHUFFLE, x, lane)) for x in own])
        builder.assign(is_broken, builder.op(Op.OR, is_broken, builder.op(Op.AND, unlike, _bit(builder, own, lane))))
        is_member = _bit(builder, members, lane)
        for total, x in zip(totals, scalars, strict=True):
            combined = builder.op(op, total, builder.op(Op.SHUFFLE, x, lane))
            builder.assign(total, builder.select(is_member, combined, total))
    return [builder.undefined_if(is_broken, x, "gives a mask that does not partition the active lanes") for x in totals]


@handlers("GroupNonUniformPartitionNV")
def partition(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    scalars = body.scalars(instruction.operands[0])
    words = [builder.op(Op.MOVE, bits.word(0)) for _ in range(MASK_WORDS)]
    with _each_active_lane(builder) as lane:
        same = [builder.op(Op.FEQ if x.type.is_float else Op.EQ, x, builder.op(Op.SHUFFLE, x, lane)) for x in scalars]
        is_peer = builder.op(
            Op.OR, bits.fold(builder, Op.AND, same), builder.op(Op.EQ, lane, builder.query(Op.LANE_ID))
        )
        bit = builder.op(Op.SHL, builder.resize(is_peer, Type.I32), lane)
        for index, word in enumerate(words):
            is_here = builder.op(Op.EQ, builder.op(Op.LSHR, lane, 5), index)
            builder.assign(word, builder.select(is_here, builder.op(Op.OR, word, bit), word))
    return words


@handlers("GroupNonUniformBallot", "SubgroupBallotKHR")
def ballot(body: Body, instruction: Instruction) -> Result:
    condition = body.scalar(_operands(body, instruction)[0])
    return _ballot(body.builder, condition)


@handlers("GroupNonUniformInverseBallot")
def inverse_ballot(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (mask,) = _operands(body, instruction)
    require_uniform(builder, *body.scalars(mask), clause="gives an inverse ballot another mask than its subgroup does")
    return [_bit(builder, body.scalars(mask), builder.query(Op.LANE_ID))]


@handlers("GroupNonUniformBallotBitExtract")
def ballot_bit(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (mask, id) = _operands(body, instruction)
    lane = _word(body, id)
    is_outside = builder.op(Op.ULE, builder.query(Op.SUBGROUP_SIZE), lane)
    bit = _bit(builder, body.scalars(mask), lane)
    return [builder.undefined_if(is_outside, bit, "takes a ballot's bit for a lane beyond the subgroup")]


@handlers("GroupNonUniformBallotBitCount")
def count_ballot(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (operation, mask) = _operands(body, instruction)
    words = _before(body, mask, _limit(builder, operation))
    return [bits.fold(builder, Op.ADD, [builder.op(Op.POPCOUNT, word) for word in words])]


@handlers("GroupNonUniformBallotFindLSB", "GroupNonUniformBallotFindMSB")
def search_ballot(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (mask,) = _operands(body, instruction)
    words = list(enumerate(_before(body, mask, builder.query(Op.SUBGROUP_SIZE))))
    wants_lowest = instruction.name.endswith("LSB")
    found: Value = bits.word(-1)
    for index, word in reversed(words) if wants_lowest else words:
        if wants_lowest:
            lane = builder.op(Op.ADD, bits.word(32 * index), builder.op(Op.CTZ, word))
        else:
            lane = builder.op(Op.SUB, bits.word(32 * index + 31), builder.op(Op.CLZ, word))
        found = builder.select(builder.op(Op.NE, word, 0), lane, found)
    return [builder.undefined_if(builder.op(Op.EQ, found, -1), found, "looks for a lane in an empty ballot")]


def _operands(body: Body, instruction: Instruction) -> Sequence[int]:
    """Those after the scope, which the older instructions do not have."""
    if instruction.name.startswith("Subgroup"):
        return instruction.operands
    if scope_of(body, instruction.operands[0]) is not Scope.SUBGROUP:
        raise not_modelled("group operations across more than a subgroup")
    return instruction.operands[1:]


def _word(body: Body, id: int) -> Value:
    return body.builder.resize(body.scalar(id), Type.I32)


def _read_lane(body: Body, value: int, lane: Value) -> list[Value]:
    return [body.builder.op(Op.SHUFFLE, x, lane) for x in body.scalars(value)]


def _read_corner(body: Body, value: int, corner: Value) -> list[Value]:
    if body.promises.shuffles_in_quads:
        return [read_in_quad(body, x, corner) for x in body.scalars(value)]
    return _read_lane(body, value, quads.lane_at(body.builder, corner))


def _cluster(body: Body, id: int) -> int:
    builder = body.builder
    size = body.number(id)
    if size.bit_count() != 1:
        raise RefusedError(f"a cluster's size must be a power of two, not {size}")
    is_wider = builder.op(Op.ULT, builder.query(Op.SUBGROUP_SIZE), size)
    builder.forbid(is_wider, Breach(Rule.SUBGROUP_OPERAND, f"asks for clusters of {size}, but its subgroup is smaller"))
    return size


def _vote(builder: Builder, combine: Op, condition: Value, cluster: int = 0) -> Value:
    return builder.emit(Op.REDUCE, Type.BOOL, condition, detail=Reduction(combine, cluster))


def _bit(builder: Builder, mask: Sequence[Value], lane: Value) -> Value:
    word = bits.choose(builder, builder.op(Op.LSHR, lane, 5), mask, bits.word(0))
    return builder.op(Op.NE, builder.op(Op.AND, builder.op(Op.LSHR, word, lane), 1), 0)


def _ballot(builder: Builder, condition: Value) -> list[Value]:
    return [builder.emit(Op.BALLOT, Type.I32, condition, bits.word(index)) for index in range(MASK_WORDS)]


def _active_lanes(builder: Builder) -> list[Value]:
    return _ballot(builder, Constant(Type.BOOL, 1))


@contextmanager
def _each_active_lane(builder: Builder) -> Iterator[Value]:
    active = _active_lanes(builder)
    with (
        builder.count(bits.word(0), builder.query(Op.SUBGROUP_SIZE)) as lane,
        builder.when(_bit(builder, active, lane)),
    ):
        yield lane


def _limit(builder: Builder, operation: int) -> Value:
    """The first lane that a reduction or a scan leaves out."""
    require(GroupOperation.REDUCE <= operation <= GroupOperation.EXCLUSIVE_SCAN, "it has no such group operation")
    limit = builder.query(Op.SUBGROUP_SIZE if operation == GroupOperation.REDUCE else Op.LANE_ID)
    return builder.op(Op.ADD, limit, 1) if operation == GroupOperation.INCLUSIVE_SCAN else limit


def _before(body: Body, mask: int, limit: Value) -> list[Value]:
    pairs = zip(body.scalars(mask), lanes_below(body.builder, limit), strict=True)
    return [body.builder.op(Op.AND, word, kept) for word, kept in pairs]


def _identity(op: Op, type: Type) -> Constant:
    largest = type.mask >> 1
    return Constant.of(type, {**IDENTITIES, Op.SMIN: largest, Op.SMAX: -largest - 1}.get(op, 0))
