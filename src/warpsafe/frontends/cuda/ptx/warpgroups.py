"""`wgmma`, the asynchronous matrix product of four warps (PTX ISA 9.7.15).

Each warp reads its 16 rows of A, and all of B, when it starts the product; the reads stay in flight until the wait. The
four warps meet at a wait, which orders nothing but those reads. So one thread may then release a tile for them all.
"""

import re
from collections.abc import Sequence

from warpsafe.frontends.cuda.ptx.groups import Groups
from warpsafe.frontends.cuda.ptx.matrices import SUMS, WIDTHS, Product, Warp
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation, fit
from warpsafe.frontends.cuda.ptx.tensors import swizzled
from warpsafe.frontends.opencl.work_items import group_lanes
from warpsafe.ir import Access, Breach, Builder, Constant, Op, Rule, Scope, Space, Sync, Type, UncheckedRule, Value
from warpsafe.ir.ops import Hopper, Queue

SHAPE = re.compile(r"m64n(\d+)k(\d+)")
DEPTH_BITS = 256  # of a row of A, in every shape
MOST_COLUMNS = 256
READING = Access(is_copy=True, in_async_proxy=True, queue=Queue.PRODUCTS, within=Space.SHARED)
MEETING = Sync(Space.NOWHERE, Scope.WORKGROUP, is_implied=True, ends_products=True)
PARTIAL = Breach(Rule.WHOLE_SUBGROUP, "runs `wgmma` in a block of {} threads, which leaves its warpgroup short of 128")
UNFENCED = Breach(Rule.WHOLE_SUBGROUP, "starts its first `wgmma.mma_async` with no `wgmma.fence` before it")
NOT_UNIFORM = Breach(Rule.SUBGROUP_OPERAND, "gives `wgmma` another descriptor than the rest of its warp does")
NOT_PENDING = Constant(Type.I32, 0)
# Where a lane stands with `wgmma.fence`. After a wait it may use the accumulators, which calls for another.
NEVER_FENCED, FENCED, WAITED = (Constant(Type.I32, number) for number in range(3))


class MatrixDescriptor:
    """A matrix in shared memory. Its lines are the rows of A or the columns of B."""

    def __init__(self, operation: PtxOperation, warp: Warp, bits: Value, *, is_transposed: bool) -> None:
        builder, op = operation.builder, operation.builder.op
        self._operation = operation
        self._warp = warp
        self._is_transposed = is_transposed
        operation.machine.has_products = True
        bits = fit(builder, bits, Type.I64)
        builder.forbid(op(Op.NE, bits, op(Op.FIRST, bits)), NOT_UNIFORM)
        start, leading, stride = (op(Op.SHL, op(Op.AND, op(Op.LSHR, bits, at), 0x3FFF), 4) for at in (0, 16, 32))
        self._start = operation.machine.from_shared(builder, start)
        self._skew = op(Op.AND, op(Op.LSHR, bits, 49), 7)
        mode = op(Op.LSHR, bits, 62)
        is_plain = op(Op.EQ, mode, 0)
        self._span = builder.select(is_plain, Constant(Type.I64, 16), op(Op.LSHR, Constant(Type.I64, 256), mode))
        # The matrix is made of pieces of 8 rows of `span` bytes. These lead to the next piece along a row, and across.
        if is_transposed:
            self._along = builder.select(is_plain, stride, leading)
            self._across = builder.select(is_plain, leading, stride)
        else:
            self._along = leading
            self._across = stride

    def block(self, first: Value) -> list[Value]:
        """The lane's two registers of the 8 lines from `first` on."""
        builder, op = self._operation.builder, self._operation.builder.op
        line = builder.resize(op(Op.ADD, first, self._warp.quad), Type.I64)
        place = op(Op.MUL, builder.resize(self._warp.place_in_quad, Type.I64), 4)
        depths = [op(Op.ADD, place, at) for at in (0, 16)]  # in bytes
        if not self._is_transposed:
            return [self._load(Type.I32, line, depth) for depth in depths]
        pairs = ([op(Op.ADD, op(Op.LSHR, depth, 1), each) for each in range(2)] for depth in depths)
        return [self._operation.pack([self._load(Type.I16, k, op(Op.MUL, line, 2)) for k in pair]) for pair in pairs]

    def _load(self, type: Type, row: Value, byte: Value) -> Value:
        builder, op = self._operation.builder, self._operation.builder.op
        down = op(Op.ADD, op(Op.MUL, op(Op.AND, row, 7), self._span), op(Op.MUL, op(Op.LSHR, row, 3), self._across))
        along = op(Op.ADD, op(Op.UREM, byte, self._span), op(Op.MUL, op(Op.UDIV, byte, self._span), self._along))
        return builder.load(
            type, swizzled(builder, self._start, op(Op.ADD, down, along), self._span, self._skew), READING
        )


def _instruction(operation: PtxOperation) -> Sequence[Value]:
    builder, machine = operation.builder, operation.machine
    kind = operation.require("mma_async", "fence", "commit_group", "wait_group")
    warp = Warp(operation)
    groups = Groups(builder, machine, Queue.PRODUCTS)
    fencing = machine.private("wgmma's fence", Type.I32.size)
    warpgroup = builder.op(Op.LSHR, builder.query(Op.SUBGROUP_ID), 2)
    lanes = builder.resize(group_lanes(builder), Type.I32)
    is_whole = builder.op(Op.ULT, warpgroup, builder.op(Op.UDIV, lanes, Hopper.WARPGROUP_LANES))
    builder.require_of(is_whole, lanes, PARTIAL)
    if kind == "mma_async":
        standing = builder.load(Type.I32, fencing)
        builder.require(builder.op(Op.NE, standing, NEVER_FENCED), UNFENCED)
        builder.forbid(builder.op(Op.EQ, standing, WAITED), UncheckedRule.PRODUCT_REGISTERS.breach)
        return _multiply(operation, warp, builder.resize(groups.open_one(), Type.I32))
    if kind == "fence":
        builder.store(fencing, FENCED)
    elif kind == "commit_group":
        groups.commit()
    else:
        newest = builder.resize(groups.wait(operation.operands(Type.I32)[0]), Type.I32)
        builder.effect(Op.AWAITED, newest)
        awaited = _awaited(operation)
        standing = builder.load(Type.I32, fencing)
        builder.store(awaited, builder.op(Op.UMAX, builder.load(Type.I32, awaited), newest))
        builder.store(fencing, builder.select(builder.op(Op.EQ, standing, FENCED), WAITED, standing))
        number = builder.op(Op.ADD, warpgroup, Hopper.FIRST_WARPGROUP_BARRIER)
        builder.effect(Op.COUNTED_BARRIER, number, Constant(Type.I32, Hopper.WARPGROUP_LANES), detail=MEETING)
    return []


def _awaited(operation: PtxOperation) -> Value:
    """Where the number of the last group that has ended is kept."""
    return operation.machine.private("wgmma's last wait", Type.I32.size)


def _take_registers(operation: PtxOperation, number: Value) -> None:
    """Of A. If an earlier group is still reading some, this product's may have been written over them."""
    builder = operation.builder
    reader = operation.machine.private("the last group with A in registers", Type.I32.size)
    last = builder.load(Type.I32, reader)
    awaited = builder.load(Type.I32, _awaited(operation))
    is_reading = builder.op(Op.AND, builder.op(Op.ULT, awaited, last), builder.op(Op.ULT, last, number))
    builder.forbid(is_reading, UncheckedRule.PRODUCT_REGISTERS.breach)
    builder.store(reader, number)


def _form(operation: PtxOperation) -> tuple[int, list[str]]:
    """The columns, and the kinds of D, A and B."""
    shape = next(filter(None, map(SHAPE.fullmatch, operation.modifiers)), None)
    kinds = [word for word in operation.opcode.split(".") if word in WIDTHS]
    if not shape or len(kinds) != 3 or "sp" in operation.modifiers:
        raise operation.refusal()
    columns, depth = int(shape[1]), int(shape[2])
    fits = all(kinds[0] in SUMS.get(each, ()) and depth * WIDTHS[each] == DEPTH_BITS for each in kinds[1:])
    if not fits or columns % 8 or not 0 < columns <= MOST_COLUMNS or "f64" in kinds or WIDTHS[kinds[1]] == 4:
        raise operation.refusal()
    operation.modifiers = [each for each in operation.modifiers if each not in (*kinds, shape[0])]
    return columns, kinds


def _multiply(operation: PtxOperation, warp: Warp, number: Value) -> Sequence[Value]:
    """The operands are D, then A's four registers or its descriptor, B's descriptor, and whether D is kept."""
    builder = operation.builder
    (columns, (sum_kind, a_kind, b_kind)) = _form(operation)
    per_block = 2 if sum_kind == "f16" else 4
    sums = operation.sources[: columns // 8 * per_block]
    rest = operation.sources[columns // 8 * per_block :]
    in_registers = len(rest) > 2 + 1 + 4 or (sum_kind == "s32" and len(rest) > 3)
    a, options = rest[: 4 if in_registers else 1], rest[6 if in_registers else 3 :]
    signs = 0 if sum_kind == "s32" else 2
    descriptors = 1 if in_registers else 2
    transposes = descriptors if WIDTHS[a_kind] == 16 else 0
    numbers = [each.signed for each in options if isinstance(each, Constant)]
    if len(rest) != len(a) + 2 + signs + transposes or len(numbers) != len(options):
        raise operation.refusal()
    *_, transposes_a, transposes_b = False, False, *map(bool, numbers[signs:])
    product = Product(operation, warp, a_kind, b_kind)
    b = MatrixDescriptor(operation, warp, rest[len(a)], is_transposed=transposes_b)
    if in_registers:
        _take_registers(operation, number)
        rows = [product.row(a[half::2]) for half in range(2)]
    else:
        matrix = MatrixDescriptor(operation, warp, a[0], is_transposed=transposes_a)
        first = builder.op(Op.MUL, builder.op(Op.AND, builder.query(Op.SUBGROUP_ID), 3), 16)
        rows = [product.row(matrix.block(builder.op(Op.ADD, first, 8 * half))) for half in range(2)]
    if numbers[:signs].count(-1) == 1:
        rows = [[builder.op(Op.FMUL, each, -1) for each in row] for row in rows]

    # A loop over the columns keeps the code small, and for that the sums must be in memory.
    memory = operation.machine.private("accumulators", MOST_COLUMNS // 2 * Type.I32.size)
    keeps = builder.op(Op.NE, fit(builder, rest[len(a) + 1], Type.I32), 0)
    for index, each in enumerate(sums):
        start = builder.select(
            keeps, fit(builder, _pending(builder, each, NOT_PENDING), Type.I32), Constant(Type.I32, 0)
        )
        builder.store(builder.offset(memory, index, Type.I32.size), start)
    with builder.count(Constant(Type.I32, 0), Constant(Type.I32, columns // 8)) as block:
        own = builder.offset(memory, block, per_block * Type.I32.size)
        places = [builder.offset(own, index, Type.I32.size) for index in range(per_block)]
        starts = product.unpacked([builder.load(Type.I32, place) for place in places], sum_kind)
        totals = product.sums(rows, product.columns(b.block(builder.op(Op.MUL, block, 8))), starts)
        for place, total in zip(places, product.packed(totals, sum_kind), strict=True):
            builder.store(place, builder.bitcast(total, Type.I32))
    results = (builder.load(Type.I32, builder.offset(memory, index, Type.I32.size)) for index in range(len(sums)))
    return [_pending(builder, each, number) for each in results]


def _pending(builder: Builder, value: Value, number: Value) -> Value:
    return builder.emit(Op.PENDING, value.type, value, number)


INSTRUCTIONS: dict[str, Handler] = {"wgmma": _instruction}
