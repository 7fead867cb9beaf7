"""`printf`, where a kernel is executed for its results. It writes the records that CUDA's does."""

import re
from collections.abc import Iterator, Sequence

from warpsafe.frontends.llvm import BuiltinCall, UnsupportedError
from warpsafe.frontends.opencl.conversions import to_float
from warpsafe.frontends.source import PRINTED
from warpsafe.ir import Access, Address, Builder, Constant, Op, Register, Scope, Space, Type, Value, Variable

CAPACITY = 1 << 20
HEADER = 4  # the length so far
CONVERSION = re.compile(rb"%%|%([-+ #0-9.]*)(?:v(\d+))?(hh|hl|h|l)?([a-zA-Z])")
COUNTING = Access(atomic=True, combine=Op.ADD, scope=Scope.DEVICE)

Piece = tuple[Value, Value | None]  # a byte, or the address of a text with its length


class Printer:
    def __init__(self) -> None:
        self.buffer = Variable(PRINTED, Space.GLOBAL, HEADER + CAPACITY, initial=b"", checked=False)
        self.is_used = False

    def record(self, call: BuiltinCall) -> None:
        """A record is the format, and then each number in eight bytes, or each text."""
        builder = call.builder
        ((format,), *arguments) = call.args
        if not (isinstance(format, Address) and format.variable.initial):
            raise UnsupportedError("`printf` with a format that is no literal")
        self.is_used = True
        text = format.variable.initial[format.offset :].partition(b"\0")[0]
        literal = CONVERSION.sub(_scalar_conversions, text) + b"\0"
        pieces: list[Piece] = [(Constant(Type.I8, each), None) for each in literal]
        pieces += _pieces(builder, text, arguments)
        size: Value = Constant(Type.I32, sum(not length for _, length in pieces))
        for length in (length for _, length in pieces if length):
            size = builder.op(Op.ADD, size, length)
        so_far = builder.emit(Op.UPDATE, Type.I32, Address(self.buffer), Constant(Type.I32, 0), detail=COUNTING)
        with builder.when(builder.op(Op.ULT, so_far, CAPACITY)):
            start = builder.emit(Op.UPDATE, Type.I32, Address(self.buffer), size, detail=COUNTING)
            with builder.when(builder.op(Op.ULT, builder.op(Op.ADD, start, size), CAPACITY)):
                _write(builder, builder.offset(Address(self.buffer, HEADER), start), pieces)


def _scalar_conversions(conversion: re.Match[bytes]) -> bytes:
    """Those of a vector are written out, with commas between them."""
    flags, width, length, kind = conversion.groups(b"")
    length = b"" if length == b"hl" or kind in b"aAeEfFgG" else length
    return b",".join([b"%" + flags + length + kind] * int(width or 1)) if kind else conversion[0]


def _pieces(builder: Builder, text: bytes, arguments: Sequence[Sequence[Value]]) -> Iterator[Piece]:
    """What the call leaves out is zero."""
    given = iter(arguments)
    for conversion in (each for each in CONVERSION.finditer(text) if each[4]):
        values = next(given, ())
        width = int(conversion[2] or 1)
        if conversion[4] == b"s":
            is_text = bool(values) and values[0].type is Type.I64
            yield (values[0], _length(builder, values[0])) if is_text else (Constant(Type.I8, 0), None)
            continue
        for value in [*values, *[Constant(Type.I64, 0)] * width][:width]:
            wide = to_float(builder, value, Type.F64, None) if value.type.is_float else builder.resize(value, Type.I64)
            bits = builder.bitcast(wide, Type.I64)
            yield from ((builder.resize(builder.op(Op.LSHR, bits, shift), Type.I8), None) for shift in range(0, 64, 8))


def _length(builder: Builder, text: Value) -> Value:
    """With its zero."""
    length = Register(Type.I32)
    loop = builder.new_block()
    after = builder.new_block()
    builder.assign(length, Constant(Type.I32, 0))
    builder.jump(loop)
    builder.block = loop
    character = builder.load(Type.I8, builder.offset(text, length))
    builder.assign(length, builder.op(Op.ADD, length, 1))
    builder.branch(builder.op(Op.NE, character, 0), loop, after)
    builder.block = after
    return length


def _write(builder: Builder, place: Value, pieces: Sequence[Piece]) -> None:
    for value, length in pieces:
        if length:
            with builder.count(Constant(Type.I32, 0), length) as index:
                builder.store(builder.offset(place, index), builder.load(Type.I8, builder.offset(value, index)))
        else:
            builder.store(place, value)
        place = builder.offset(place, length or 1)
