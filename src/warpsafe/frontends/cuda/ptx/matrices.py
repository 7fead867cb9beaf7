"""The warp's matrix instructions: `ldmatrix`, `stmatrix`, `movmatrix` and `mma` (PTX ISA 9.7.14.5).

Four neighbouring lanes, a quad, hold a row of each 8x8 matrix. So in every shape of `mma` but Volta's, the row of A and
the column of B that make one result lie in two quads, in the same order.

PTX leaves the order and rounding of a float sum open. Here it is a chain of FMAs, in single precision or double.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from warpsafe.frontends.cuda.ptx.floats import widen
from warpsafe.frontends.cuda.ptx.fp8 import from_byte
from warpsafe.frontends.cuda.ptx.memory import address
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation, fit
from warpsafe.frontends.llvm.arithmetic import reinterpret
from warpsafe.ir import Access, Breach, Builder, Constant, Op, Rule, Space, Type, Value

IN_SHARED = Access(within=Space.SHARED)
ROW_BYTES = 16
QUAD = 4
FORM = re.compile(r"mma\.(?:\w+\.)*?m(8|16)n8k(\d+)\.")
WIDTHS = {"b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16}
WIDTHS |= {"tf32": 32, "f32": 32, "s32": 32, "f64": 64}
SUMS = {"b1": ["s32"], "bf16": ["f32"], "tf32": ["f32"], "f64": ["f64"]}
SUMS |= {factor: ["s32"] for factor in ("s4", "u4", "s8", "u8")}
SUMS |= {factor: ["f16", "f32"] for factor in ("f16", "e4m3", "e5m2")}


class Warp:
    """All 32 lanes must run the instruction together. Where they do not, that is the one fault: none asks another."""

    def __init__(self, operation: PtxOperation) -> None:
        operation.require("sync")
        operation.require("aligned")
        self.builder = builder = operation.builder
        present = builder.emit(Op.BALLOT, Type.I32, Constant(Type.BOOL, 1), Constant(Type.I32, 0))
        self._is_whole = builder.op(Op.EQ, present, -1)
        builder.require(self._is_whole, Breach(Rule.WHOLE_SUBGROUP, f"runs `{operation.name}` without the whole warp"))
        self.lane = builder.query(Op.LANE_ID)

    @cached_property
    def quad(self) -> Value:
        return self.builder.op(Op.LSHR, self.lane, 2)

    @cached_property
    def place_in_quad(self) -> Value:
        return self.builder.op(Op.AND, self.lane, QUAD - 1)

    def source(self, first: Value, further: int) -> Value:
        return self.builder.select(self._is_whole, self.builder.op(Op.ADD, first, further), self.lane)

    def transposed(self, pair: Value) -> Value:
        """Of an 8x8 matrix of 16-bit elements, of which each lane holds a pair."""
        builder = self.builder
        first = builder.op(Op.ADD, builder.op(Op.MUL, self.place_in_quad, 2 * QUAD), builder.op(Op.LSHR, self.quad, 1))
        shift = builder.op(Op.MUL, builder.op(Op.AND, self.quad, 1), 16)
        pairs = (builder.op(Op.SHUFFLE, pair, self.source(first, further)) for further in (0, QUAD))
        low, high = (builder.op(Op.LSHR, each, shift) for each in pairs)
        return builder.op(Op.OR, builder.op(Op.AND, low, 0xFFFF), builder.op(Op.SHL, high, 16))


def _transfer(operation: PtxOperation) -> Sequence[Value]:
    """Lanes 8m to 8m + 7 give the rows of matrix m, and each lane moves one word of each matrix."""
    builder = operation.builder
    warp = Warp(operation)
    count = int(operation.require("x1", "x2", "x4")[1:])
    _require_8_by_8(operation)
    is_transposed = operation.take("trans")
    is_load = operation.name == "ldmatrix"
    given, *values = operation.operands(Type.I64, *[Type.I32] * (0 if is_load else count))
    given = address(operation, given)
    results = []
    misaligned = Breach(Rule.ACCESS, f"gives `{operation.name}` a row whose address is no multiple of {ROW_BYTES}")
    is_used = builder.op(Op.ULT, warp.lane, 8 * count)
    builder.forbid(builder.op(Op.AND, is_used, builder.op(Op.NE, builder.op(Op.AND, given, 15), 0)), misaligned)
    for matrix in range(count):
        row = builder.op(Op.SHUFFLE, given, warp.source(warp.quad, 8 * matrix))
        word = builder.offset(row, warp.place_in_quad, Type.I32.size)
        if is_load:
            pair = builder.load(Type.I32, word, IN_SHARED)
            results.append(warp.transposed(pair) if is_transposed else pair)
        else:
            builder.store(word, warp.transposed(values[matrix]) if is_transposed else values[matrix], IN_SHARED)
    return results


def _transpose(operation: PtxOperation) -> Sequence[Value]:
    _require_8_by_8(operation)
    operation.require("trans")
    return [Warp(operation).transposed(*operation.operands(Type.I32))]


def _require_8_by_8(operation: PtxOperation) -> None:
    operation.require("m8n8")
    if operation.type.register is not Type.I16:
        raise operation.refusal()


def _multiply(operation: PtxOperation) -> Sequence[Value]:
    form = FORM.match(operation.opcode)
    kinds = [word for word in operation.opcode.split(".") if word in WIDTHS]
    if (
        not form
        or len(kinds) != 4
        or ".row.col." not in operation.opcode
        or operation.take("sp", "sp::ordered_metadata")
    ):
        raise operation.refusal()
    result_kind, a_kind, b_kind, sum_kind = kinds
    word = Type.I64 if a_kind == "f64" else Type.I32
    halves = int(form[1]) // 8
    (depth, rest) = divmod(int(form[2]) * WIDTHS[a_kind], QUAD * word.bits)
    fits = all(sum_kind in SUMS.get(each, ()) and WIDTHS[each] == WIDTHS[a_kind] for each in (a_kind, b_kind))
    if rest or not 0 < depth <= 4 or not fits or result_kind != sum_kind:
        raise operation.refusal()
    for required in (f"m{form[1]}n8k{form[2]}", "row", "col"):
        operation.require(required)
    operation.modifiers = [each for each in operation.modifiers if each not in (*kinds, "rn")]

    product = Product(operation, Warp(operation), a_kind, b_kind)
    sum_count = halves * (1 if sum_kind == "f16" else 2)
    operation.operands(*[word] * (halves * depth + depth + sum_count))
    a = operation.sources[: halves * depth]
    b = operation.sources[halves * depth :]
    c = operation.sources[-sum_count:]
    rows = [product.row(a[half::halves]) for half in range(halves)]
    return product.packed(product.sums(rows, product.columns(b[:depth]), product.unpacked(c, sum_kind)), sum_kind)


class Product:
    """Multiplies blocks of 8 rows of A by blocks of 8 columns of B. Of each result, a lane gets two neighbours."""

    def __init__(self, operation: PtxOperation, warp: Warp, a_kind: str, b_kind: str) -> None:
        self._operation = operation
        self._builder = operation.builder
        self._warp = warp
        self._a_kind = a_kind
        self._b_kind = b_kind
        self._add_up = _summation(operation, a_kind)

    def row(self, registers: Sequence[Value]) -> list[Value]:
        """The lane's row of the block that the warp holds in these registers."""
        return self._gather(registers, self._a_kind, "row", self._builder.op(Op.AND, self._warp.lane, -QUAD), 0)

    def columns(self, registers: Sequence[Value]) -> list[list[Value]]:
        first = self._builder.op(Op.MUL, self._warp.place_in_quad, 2 * QUAD)
        return [self._gather(registers, self._b_kind, f"column {each}", first, QUAD * each) for each in range(2)]

    def sums(
        self, rows: Sequence[Sequence[Value]], columns: Sequence[Sequence[Value]], starts: Sequence[Value]
    ) -> list[Value]:
        return [self._add_up(start, rows[index // 2], columns[index % 2]) for index, start in enumerate(starts)]

    def unpacked(self, registers: Sequence[Value], kind: str) -> list[Value]:
        word = Type.I64 if kind == "f64" else Type.I32
        return [x for each in registers for x in _elements(self._builder, fit(self._builder, each, word), kind)]

    def packed(self, sums: Sequence[Value], kind: str) -> list[Value]:
        if kind != "f16":
            return list(sums)
        narrow = [self._builder.emit(Op.F2F, Type.F16, each) for each in sums]
        return [self._operation.pack(narrow[at : at + 2]) for at in range(0, len(narrow), 2)]

    def _gather(self, registers: Sequence[Value], kind: str, role: str, first: Value, further: int) -> list[Value]:
        """What one quad holds in these registers. A tile's fragment serves many instructions, so it is kept."""
        builder = self._builder
        found: list[Value] = []
        for register in registers:
            kept = self._operation.machine.fragments[register]
            key = (builder.block, kind, role)
            if key not in kept:
                elements = self.unpacked([register], kind)
                sources = [self._warp.source(first, further + place) for place in range(QUAD)]
                kept[key] = [builder.op(Op.SHUFFLE, x, source) for source in sources for x in elements]
            found += kept[key]
        return found


def _elements(builder: Builder, register: Value, kind: str) -> Sequence[Value]:
    """From the lowest bits up, in the type in which they are summed. Single bits stay together."""
    width = WIDTHS[kind]
    match kind:
        case "b1" | "s32":
            return [register]
        case "f32" | "f64":
            return [builder.bitcast(register, Type.floating(width))]
        case "tf32":  # the hardware ignores the 13 bits that a single float has besides
            return [builder.bitcast(builder.op(Op.AND, register, -1 << 13), Type.F32)]
        case "bf16":
            return [widen(builder, x) for x in reinterpret(builder, [register], [Type.I16] * 2)]
        case "f16":
            return [builder.emit(Op.F2F, Type.F32, x) for x in reinterpret(builder, [register], [Type.F16] * 2)]
        case "e4m3" | "e5m2":
            return [from_byte(builder, x, kind) for x in reinterpret(builder, [register], [Type.I8] * 4)]
    shift = Op.ASHR if kind.startswith("s") else Op.LSHR
    return [builder.op(shift, builder.op(Op.SHL, register, 32 - width - at), 32 - width) for at in range(0, 32, width)]


def _summation(operation: PtxOperation, factor_kind: str) -> Callable[[Value, Sequence[Value], Sequence[Value]], Value]:
    builder = operation.builder
    product = Op.MUL
    is_integer = "s32" in SUMS[factor_kind]
    saturates = is_integer and operation.take("satfinite")
    if factor_kind == "b1":
        operation.require("popc")
        product = Op[operation.require("and", "xor").upper()]

    def of_floats(total: Value, row: Sequence[Value], column: Sequence[Value]) -> Value:
        for x, y in zip(row, column, strict=True):
            total = builder.op(Op.FMA, x, y, total)
        return total

    def of_integers(start: Value, row: Sequence[Value], column: Sequence[Value]) -> Value:
        total: Value = Constant(Type.I32, 0)
        for x, y in zip(row, column, strict=True):
            term = builder.op(product, x, y)
            total = builder.op(Op.ADD, total, term if product is Op.MUL else builder.op(Op.POPCOUNT, term))
        if not saturates:
            return builder.op(Op.ADD, start, total)
        wide = builder.op(Op.ADD, *(builder.resize(x, Type.I64, signed=True) for x in (start, total)))
        return builder.resize(builder.op(Op.SMAX, builder.op(Op.SMIN, wide, (1 << 31) - 1), -1 << 31), Type.I32)

    return of_integers if is_integer else of_floats


INSTRUCTIONS: dict[str, Handler] = {
    **{"ldmatrix": _transfer, "stmatrix": _transfer, "movmatrix": _transpose, "mma": _multiply},
}
