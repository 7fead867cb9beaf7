"""Bits of integers, and numbers that are packed into a word."""

from collections.abc import Callable, Sequence
from functools import partial

from warpsafe.frontends.wgsl import types
from warpsafe.frontends.wgsl.builtins.forms import Builtin, Lowering, Overloads, fixed
from warpsafe.frontends.wgsl.code import FunctionCode
from warpsafe.frontends.wgsl.types import I32, U32, Scalar, ScalarKind, Type, Vector
from warpsafe.frontends.wgsl.values import Constant, Value, concrete

PACKINGS = {
    "4x8snorm": "Snorm4x8",
    "4x8unorm": "Unorm4x8",
    "2x16snorm": "Snorm2x16",
    "2x16unorm": "Unorm2x16",
    "2x16float": "Half2x16",
}
BYTES = {"I": (I32, Scalar("i8", ScalarKind.SIGNED, 8)), "U": (U32, Scalar("u8", ScalarKind.UNSIGNED, 8))}


def _width(type: Type) -> int:
    assert type.scalar
    return type.scalar.bits


def _filled(type: Type, number: int) -> Constant:
    return Constant(type, (number,) * type.count)


def _of_bits(lowering: Lowering, fold: Callable[[str], int]) -> Builtin:
    """`fold` gets the binary digits, the highest first."""

    def builtin(code: FunctionCode, arguments: Sequence[Value]) -> Value:
        arguments = list(map(concrete, arguments))

        def digits(x: int) -> int:
            width = _width(arguments[0].type)
            return fold(f"{x % (1 << width):0{width}b}")

        return Overloads("T", "T", "", lowering, lowering, fold=digits)(code, arguments)

    return builtin


def _leading_zeros(code: FunctionCode, type: Type, x: Value) -> Value:
    return code.emit("ISub", type, _filled(type, _width(type) - 1), code.emit("FindUMsb", type, x))


def _trailing_zeros(code: FunctionCode, type: Type, x: Value) -> Value:
    return code.emit("UMin", type, _filled(type, _width(type)), code.emit("FindILsb", type, x))


def _first_leading_bit(code: FunctionCode, arguments: Sequence[Value]) -> Value:
    def fold(x: int) -> int:
        return (~x if x < 0 else x).bit_length() - 1

    return Overloads("T", "T", "", "FindSMsb", "FindUMsb", fold=fold)(code, list(map(concrete, arguments)))


def _field(instruction: str) -> Lowering:
    """WGSL cuts a field short at the end of the word, where SPIR-V says nothing."""

    def lower(code: FunctionCode, type: Type, *arguments: Value) -> Value:
        *values, offset, count = arguments
        width = _filled(U32, _width(type))
        offset = code.emit("UMin", U32, offset, width)
        count = code.emit("UMin", U32, count, code.emit("ISub", U32, width, offset))
        return code.emit(instruction, type, *values, offset, count)

    return lower


def _pack(letter: str, code: FunctionCode, type: Type, x: Value, *, clamps: bool = False) -> Value:
    if clamps:
        low, high = (-128, 127) if letter == "I" else (0, 255)
        x = code.emit("SClamp" if low else "UClamp", x.type, x, _filled(x.type, low), _filled(x.type, high))
    return code.emit("Bitcast", type, code.emit("UConvert", Vector(BYTES[letter][1], 4), x))


def _unpack(letter: str, code: FunctionCode, type: Type, x: Value) -> Value:
    narrow = code.emit("Bitcast", Vector(BYTES[letter][1], 4), x)
    return code.emit("SConvert" if letter == "I" else "UConvert", type, narrow)


BUILTINS: dict[str, Builtin] = {
    "countOneBits": _of_bits("BitCount", lambda digits: digits.count("1")),
    "countLeadingZeros": _of_bits(_leading_zeros, lambda digits: len(digits) - len(digits.lstrip("0"))),
    "countTrailingZeros": _of_bits(_trailing_zeros, lambda digits: len(digits) - len(digits.rstrip("0"))),
    "firstTrailingBit": _of_bits("FindILsb", lambda digits: digits[::-1].find("1")),
    "firstLeadingBit": _first_leading_bit,
    "reverseBits": _of_bits("BitReverse", lambda digits: int(digits[::-1], 2)),
    "extractBits": Overloads(("T", U32, U32), "T", "", _field("BitFieldSExtract"), _field("BitFieldUExtract")),
    "insertBits": Overloads(("T", "T", U32, U32), "T", "", _field("BitFieldInsert"), _field("BitFieldInsert")),
    "dot4I8Packed": fixed((U32, U32), I32, "SDot"),
    "dot4U8Packed": fixed((U32, U32), U32, "UDot"),
}
for name, instruction in PACKINGS.items():
    floats = Vector(types.F32, int(name[0]))
    BUILTINS[f"pack{name}"] = fixed([floats], U32, f"Pack{instruction}")
    BUILTINS[f"unpack{name}"] = fixed([U32], floats, f"Unpack{instruction}")
for letter, (scalar, _) in BYTES.items():
    BUILTINS[f"pack4x{letter}8"] = fixed([Vector(scalar, 4)], U32, partial(_pack, letter))
    BUILTINS[f"pack4x{letter}8Clamp"] = fixed([Vector(scalar, 4)], U32, partial(_pack, letter, clamps=True))
    BUILTINS[f"unpack4x{letter}8"] = fixed([U32], Vector(scalar, 4), partial(_unpack, letter))
