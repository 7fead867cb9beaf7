"""Writes the SPIR-V instructions that a shader becomes.

They are only for our reader, which asks less than the standard does. Their order is free, a composite may be built
straight from its scalars, and an operation on components takes matrices too, and repeats a lone scalar.
"""

import struct
from collections.abc import Hashable, Iterator
from itertools import count

from warpsafe.frontends.spirv import binary
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.enums import Decoration, Storage
from warpsafe.frontends.spirv.formats import FORMAT_NAMES
from warpsafe.frontends.wgsl import numbers, types
from warpsafe.frontends.wgsl.numbers import Number
from warpsafe.frontends.wgsl.problems import require
from warpsafe.frontends.wgsl.types import (
    Array,
    Atomic,
    Bindings,
    Matrix,
    PointerType,
    Scalar,
    ScalarKind,
    Struct,
    TextureType,
    Type,
    Vector,
)
from warpsafe.frontends.wgsl.values import Constant
from warpsafe.ir import Position

MAX_CONSTANT_SCALARS = 2_000_000
STORAGES = {
    "function": Storage.FUNCTION,
    "private": Storage.PRIVATE,
    "workgroup": Storage.WORKGROUP,
    "storage": Storage.STORAGE_BUFFER,
    "uniform": Storage.UNIFORM,
    "push_constant": Storage.PUSH_CONSTANT,
    "immediate": Storage.PUSH_CONSTANT,
    "handle": Storage.UNIFORM_CONSTANT,
    "input": Storage.INPUT,
    "output": Storage.OUTPUT,
}


class SpirvAssembler:
    def __init__(self) -> None:
        self.ids = count(1)
        self.instructions: list[Instruction] = []
        self._known: dict[Hashable, int] = {}
        self._spent = 0
        self.extended = self.declare("ExtInstImport", 0, *binary.literal("GLSL.std.450"))

    def finish(self) -> Iterator[Instruction]:
        return (each._replace(number=number) for number, each in enumerate(self.instructions, 1))

    def spend(self, scalars: int) -> None:
        self._spent += scalars
        require(self._spent <= MAX_CONSTANT_SCALARS, f"the constants have over {MAX_CONSTANT_SCALARS:,} scalars")

    def declare(self, name: str, type: int, *operands: int) -> int:
        id = next(self.ids)
        self.instructions.append(Instruction(name, type, id, operands, 0))
        return id

    def annotate(self, name: str, *operands: int) -> None:
        self.instructions.append(Instruction(name, 0, 0, operands, 0))

    def line(self, position: Position) -> Instruction:
        key = "String", position.file
        if key not in self._known:
            self._known[key] = self.declare("String", 0, *binary.literal(position.file))
        return Instruction("Line", 0, 0, (self._known[key], position.line, position.column), 0)

    def name(self, id: int, name: str) -> None:
        self.annotate("Name", id, *binary.literal(name))

    def variable(self, name: str, space: str, type: Type, *initializer: int) -> int:
        id = self.declare("Variable", self.type(PointerType(space, type, True)), STORAGES[space], *initializer)
        self.name(id, name)
        return id

    def type(self, type: Type | None) -> int:
        if type not in self._known:
            self._known[type] = self._new_type(type)
        return self._known[type]

    def zero(self, type: Type) -> int:
        return self._once("ConstantNull", self.type(type))

    def word(self, number: int) -> int:
        return self._scalar(types.U32, number)

    def constant(self, value: Constant) -> int:
        """Of a concrete type."""
        if isinstance(value.type, Scalar):
            return self._scalar(value.type, value.scalars[0])
        if value not in self._known:
            scalars = map(self._scalar, value.type.leaves(), value.scalars)
            self._known[value] = self._once("ConstantComposite", self.type(value.type), *scalars)
        return self._known[value]

    def _scalar(self, scalar: Scalar, x: Number) -> int:
        if scalar.kind is ScalarKind.BOOL:
            return self._once("ConstantTrue" if x else "ConstantFalse", self.type(scalar))
        words = struct.iter_unpack("<I", numbers.encode(scalar, x).ljust(4, b"\0"))
        return self._once("Constant", self.type(scalar), *(word for (word,) in words))

    def _once(self, name: str, type: int, *operands: int) -> int:
        key = name, type, operands
        if key not in self._known:
            self._known[key] = self.declare(name, type, *operands)
        return self._known[key]

    def _new_type(self, type: Type | None) -> int:
        match type:
            case None:
                return self.declare("TypeVoid", 0)
            case Scalar(kind=ScalarKind.BOOL):
                return self.declare("TypeBool", 0)
            case Scalar(kind=ScalarKind.FLOAT):
                return self.declare("TypeFloat", 0, type.bits)
            case Scalar():
                return self.declare("TypeInt", 0, type.bits, type.kind is ScalarKind.SIGNED)
            case Atomic():
                return self.type(type.content)
            case Vector() | Matrix():
                name = "TypeVector" if isinstance(type, Vector) else "TypeMatrix"
                return self.declare(name, 0, self.type(type.element), type.length)
            case Array():
                return self._array(type)
            case Bindings():
                length = [self._scalar(types.I64, type.length)] if type.length else []
                return self.declare("TypeArray" if length else "TypeRuntimeArray", 0, self.type(type.element), *length)
            case Struct():
                return self._struct(type)
            case PointerType():
                return self.declare("TypePointer", 0, STORAGES[type.space], self.type(type.target))
            case TextureType():
                use = (2, 1 + FORMAT_NAMES.index(type.format)) if type.format else (1, 0)
                return self.declare("TypeImage", 0, self.type(type.channel), type.dim, 0, type.is_layered, 0, *use)
        return self.declare("TypeSampler", 0)

    def _array(self, type: Array) -> int:
        length = [self._scalar(types.I64, type.length)] if type.length else []
        id = self.declare("TypeArray" if length else "TypeRuntimeArray", 0, self.type(type.element), *length)
        self.annotate("Decorate", id, Decoration.ARRAY_STRIDE, type.stride)
        return id

    def _struct(self, type: Struct) -> int:
        id = self.declare("TypeStruct", 0, *(self.type(member.type) for member in type.members))
        for index, (member, offset) in enumerate(zip(type.members, type.offsets, strict=True)):
            self.annotate("MemberName", id, index, *binary.literal(member.name))
            self.annotate("MemberDecorate", id, index, Decoration.OFFSET, offset)
            inner = member.type
            while isinstance(inner, Array) and not isinstance(inner, Matrix):
                inner = inner.element
            if isinstance(inner, Matrix):
                self.annotate("MemberDecorate", id, index, Decoration.MATRIX_STRIDE, inner.stride)
        return id
