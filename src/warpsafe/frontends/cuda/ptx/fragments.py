"""`wmma`, the instructions behind `nvcuda::wmma` (PTX ISA 9.7.14.4).

PTX does not say which lane holds which element of a fragment. Here they lie in blocks of 8 lines, as for `mma`. For
16x16x16, on which some kernels rely, that is how Hopper has them.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from warpsafe.frontends.cuda.ptx.matrices import QUAD, SUMS, WIDTHS, Product, Warp
from warpsafe.frontends.cuda.ptx.memory import IN_GLOBAL, address, named_space
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation, fit
from warpsafe.frontends.llvm.arithmetic import reinterpret
from warpsafe.ir import Access, Breach, Constant, Op, Rule, Space, Type, Value

SHAPES = {
    **dict.fromkeys(("m16n16k16", "m32n8k16", "m8n32k16"), ("f16", "bf16", "s8", "u8")),
    **{"m16n16k8": ("tf32",), "m8n8k4": ("f64",), "m8n8k32": ("s4", "u4"), "m8n8k128": ("b1",)},
}
LINES = 8  # rows of A and C, or columns of B, in a block
HALF_FACTOR_REGISTERS = 8  # in every shape; a smaller matrix is repeated
MOST_ALIGNED, MOST_ALIGNED_STRIDE = 32, 16  # bytes; a smaller fragment needs only its own size


class WmmaFragment(NamedTuple):
    """One lane's part of a matrix."""

    role: str  # `a`, `b`, or `c` for a sum
    kind: str
    lines: int
    length: int  # of a line

    @staticmethod
    def of(shape: str, role: str, kind: str) -> "WmmaFragment":
        m, n, k = map(int, re.findall(r"\d+", shape))
        return WmmaFragment(role, kind, *{"a": (m, k), "b": (n, k), "c": (m, n)}[role])

    @property
    def word(self) -> Type:
        return Type.I64 if self.kind == "f64" else Type.I32

    @property
    def packing(self) -> int:
        """The elements in a register."""
        return self.word.bits // WIDTHS[self.kind]

    @property
    def run(self) -> int:
        """The neighbours in a line that a lane holds."""
        return 2 if self.role == "c" else self.packing

    @property
    def places(self) -> list[tuple[int, int]]:
        """For each register of lane 0, the line and the place in it of its first element."""
        places = [
            (line, start + within)
            for start in range(0, self.length, QUAD * self.run)
            for line in range(0, self.lines, LINES)
            for within in range(0, self.run, self.packing)
        ]
        return sorted(places) if self.role == "b" else places

    @property
    def register_count(self) -> int:
        return HALF_FACTOR_REGISTERS if self.kind == "f16" and self.role != "c" else len(self.places)

    def blocks(self, registers: Sequence[Value]) -> list[list[Value]]:
        held = list(zip(self.places, registers, strict=False))
        return [[x for (line, _), x in held if line == first] for first in range(0, self.lines, LINES)]


class MatrixInMemory:
    """In memory. The lane's pieces are whole registers, or single elements where the lines run across memory."""

    def __init__(self, operation: PtxOperation, fragment: WmmaFragment, start: Value, stride: Sequence[Value]) -> None:
        builder = operation.builder
        warp = Warp(operation)
        width = WIDTHS[fragment.kind]
        self._builder = builder
        self._fragment = fragment
        self._is_along = (operation.require("row", "col") == "row") == (fragment.role != "b")
        if width < 8 and not self._is_along:
            raise operation.refusal()
        self.access = Access(within=named_space(operation) or IN_GLOBAL | Space.SHARED, spans_rows=True)
        self.piece = fragment.word if self._is_along else Type.integer(width)
        start = address(operation, start)
        dense = Constant(Type.I32, fragment.length if self._is_along else fragment.lines)
        count = fit(builder, stride[0], Type.I32) if stride else dense
        self._pitch = builder.op(Op.LSHR, builder.op(Op.MUL, builder.resize(count, Type.I64), width), 3)
        self._check(start, count)
        in_line = builder.op(Op.MUL, warp.place_in_quad, fragment.run)
        if self._is_along:
            self._first = builder.offset(self._step(start, warp.quad), warp.place_in_quad, fragment.run * width // 8)
        else:
            self._first = builder.offset(self._step(start, in_line), warp.quad, self.piece.size)

    def pieces(self) -> list[list[Value]]:
        """Their addresses, for each register."""
        offset, fragment = self._builder.offset, self._fragment
        if self._is_along:
            width = WIDTHS[fragment.kind]
            return [[offset(offset(self._first, self._pitch, line), at * width // 8)] for line, at in fragment.places]
        return [
            [
                offset(offset(self._first, self._pitch, at + each), line * self.piece.size)
                for each in range(fragment.packing)
            ]
            for line, at in fragment.places
        ]

    def _step(self, start: Value, count: Value) -> Value:
        return self._builder.offset(start, self._builder.op(Op.MUL, self._pitch, self._builder.resize(count, Type.I64)))

    def _check(self, start: Value, stride: Value) -> None:
        builder = self._builder
        size = self._fragment.register_count * self._fragment.word.size
        align, step = min(size, MOST_ALIGNED), min(size, MOST_ALIGNED_STRIDE)
        clause = f"gives `wmma` a matrix whose address is no multiple of {align}"
        builder.require_aligned(start, align, Breach(Rule.ACCESS, clause))
        clause = f"gives `wmma` a stride of {{}} elements, which is no multiple of {step} bytes"
        builder.require_of(
            builder.op(Op.EQ, builder.op(Op.AND, self._pitch, step - 1), 0), stride, Breach(Rule.ACCESS, clause)
        )
        differs = builder.op(Op.OR, *(builder.op(Op.NE, x, builder.op(Op.FIRST, x)) for x in (start, stride)))
        clause = "gives `wmma` another address or stride than the rest of its warp does"
        builder.forbid(differs, Breach(Rule.SUBGROUP_OPERAND, clause))


def _instruction(operation: PtxOperation) -> Sequence[Value]:
    action = operation.require("load", "store", "mma")
    shape = operation.require(*SHAPES)
    kinds = [word for word in operation.opcode.split(".") if word in WIDTHS]
    operation.modifiers = [each for each in operation.modifiers if each not in kinds]
    if "aligned" not in operation.modifiers:  # before PTX 6.3 it was implied
        operation.modifiers.append("aligned")
    if action == "mma":
        return _multiply(operation, shape, kinds)
    if action == "load":
        role = operation.require("a", "b", "c")
    else:
        operation.require("d")
        role = "c"
    allowed = {each for factor in SHAPES[shape] for each in SUMS[factor]} if role == "c" else SHAPES[shape]
    if len(kinds) != 1 or kinds[0] not in allowed:
        raise operation.refusal()
    return (_load if action == "load" else _store)(operation, WmmaFragment.of(shape, role, kinds[0]))


def _load(operation: PtxOperation, fragment: WmmaFragment) -> Sequence[Value]:
    builder = operation.builder
    strides = [Type.I32] if len(operation.sources) > 1 else []
    start, *stride = operation.operands(Type.I64, *strides)
    matrix = MatrixInMemory(operation, fragment, start, stride)
    words = [
        operation.pack([builder.load(matrix.piece, each, matrix.access) for each in pieces])
        for pieces in matrix.pieces()
    ]
    return words * (fragment.register_count // len(words))


def _store(operation: PtxOperation, fragment: WmmaFragment) -> Sequence[Value]:
    builder, count = operation.builder, fragment.register_count
    strides = [Type.I32] if len(operation.sources) > 1 + count else []
    start, *rest = operation.operands(Type.I64, *[fragment.word] * count, *strides)
    matrix = MatrixInMemory(operation, fragment, start, rest[count:])
    access = replace(matrix.access, incidental=True)  # a tile may reach beyond what the kernel has computed
    for word, pieces in zip(rest[:count], matrix.pieces(), strict=True):
        for piece, value in zip(pieces, reinterpret(builder, [word], [matrix.piece] * len(pieces)), strict=True):
            builder.store(piece, value, access)
    return []


def _multiply(operation: PtxOperation, shape: str, kinds: Sequence[str]) -> Sequence[Value]:
    if len(kinds) not in (2, 4):
        raise operation.refusal()
    result_kind, a_kind, b_kind, sum_kind = kinds if len(kinds) == 4 else (kinds[0], "f16", "f16", kinds[1])
    if a_kind != b_kind or a_kind not in SHAPES[shape] or not {result_kind, sum_kind} <= set(SUMS[a_kind]):
        raise operation.refusal()
    operation.require("row", "col")  # the loads have seen to both layouts
    operation.require("row", "col")
    operation.take("rn")
    a, b, c = (WmmaFragment.of(shape, *each) for each in zip("abc", (a_kind, b_kind, sum_kind), strict=True))
    operation.operands(*[a.word] * (a.register_count + b.register_count + c.register_count))
    product = Product(operation, Warp(operation), a_kind, b_kind)
    sources = operation.sources
    rows = [product.row(block) for block in a.blocks(sources)]
    starts = product.unpacked(sources[-c.register_count :], sum_kind)
    sums: list[Value] = []
    for block in b.blocks(sources[a.register_count :]):
        sums += product.sums(rows, product.columns(block), starts[len(sums) :][: 2 * len(rows)])
    return product.packed(sums, result_kind)


INSTRUCTIONS: dict[str, Handler] = {"wmma": _instruction}
