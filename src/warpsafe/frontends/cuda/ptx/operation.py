"""One instruction while it is written out: its name, its types, its other modifiers, and its source operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from warpsafe.classes import dataclass
from warpsafe.frontends.cuda.ptx.machine import PtxMachine
from warpsafe.frontends.llvm import UnsupportedError
from warpsafe.frontends.llvm.arithmetic import reinterpret
from warpsafe.ir import Builder, Constant, Op, Type, Value

TENSOR_CORE = ("mma", "wmma", "wgmma", "tcgen05", "ldmatrix", "stmatrix", "movmatrix")


@dataclass(frozen=True)
class PtxType:
    element: Type  # I16 for bfloat16, which the IR lacks
    signed: bool = False
    is_float: bool = False
    count: int = 1  # of elements packed in a register

    @property
    def is_bfloat(self) -> bool:
        return self.is_float and not self.element.is_float

    @property
    def register(self) -> Type:
        return self.element if self.count == 1 else Type.integer(self.count * self.element.bits)


TYPES = {
    "pred": PtxType(Type.BOOL),
    **{f"{kind}{bits}": PtxType(Type.integer(bits), kind == "s") for kind in "bus" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": PtxType(Type.floating(bits), is_float=True) for bits in (16, 32, 64)},
    "bf16": PtxType(Type.I16, is_float=True),
    "f16x2": PtxType(Type.F16, is_float=True, count=2),
    "bf16x2": PtxType(Type.I16, is_float=True, count=2),
    "u16x2": PtxType(Type.I16, count=2),
    "s16x2": PtxType(Type.I16, signed=True, count=2),
}


def refusal(opcode: str) -> UnsupportedError:
    kind = "tensor core" if opcode.partition(".")[0] in TENSOR_CORE else "PTX"
    return UnsupportedError(f"the {kind} instruction `{opcode}`")


def fit(builder: Builder, value: Value, type: Type, *, signed: bool = False) -> Value:
    """PTX registers hold bits: any type may read them, and a narrower one reads the low ones."""
    if value.type is type:
        return value
    if isinstance(value, Constant):
        return Constant(type, (value.signed if signed else value.bits) & type.mask)
    bits = builder.bitcast(value, Type.integer(value.type.bits))
    return builder.bitcast(builder.resize(bits, Type.integer(type.bits), signed=signed), type)


class PtxOperation:
    """A handler takes each modifier that it honours. One that is left over makes the instruction unsupported."""

    def __init__(self, builder: Builder, machine: PtxMachine, opcode: str, sources: Sequence[Value]) -> None:
        self.builder = builder
        self.machine = machine
        self.opcode = opcode
        self.sources = sources
        self.name, *words = opcode.split(".")
        self.types = [TYPES[word] for word in words if word in TYPES]
        self.modifiers = [word for word in words if word not in TYPES]

    def refusal(self) -> UnsupportedError:
        return refusal(self.opcode)

    @property
    def type(self) -> PtxType:
        """The last type, which is that of the sources."""
        if not self.types:
            raise self.refusal()
        return self.types[-1]

    def take(self, *choices: str) -> str:
        """The modifier that is among `choices`, or an empty string."""
        found = next((word for word in self.modifiers if word in choices), "")
        if found:
            self.modifiers.remove(found)
        return found

    def require(self, *choices: str) -> str:
        if found := self.take(*choices):
            return found
        raise self.refusal()

    def operands(self, *types: Type) -> list[Value]:
        if len(types) != len(self.sources):
            raise UnsupportedError(f"the PTX instruction `{self.opcode}` with these operands")
        return [fit(self.builder, source, type) for source, type in zip(self.sources, types, strict=True)]

    def uniform(self, count: int) -> list[Value]:
        """The operands, all of the instruction's type."""
        return self.operands(*[self.type.register] * count)

    def integers(self, count: int, *others: Type) -> list[Value]:
        """`count` operands of the instruction's type, which must be an integer's, and then the others."""
        if self.type.is_float or self.type.count > 1:
            raise self.refusal()
        return self.operands(*[self.type.register] * count, *others)

    def unpack(self, value: Value) -> Sequence[Value]:
        type = self.type
        return reinterpret(self.builder, [value], [type.element] * type.count)

    def pack(self, elements: Sequence[Value]) -> Value:
        whole = Type.integer(sum(element.type.bits for element in elements))
        return elements[0] if len(elements) == 1 else reinterpret(self.builder, elements, [whole])[0]

    def negation(self, predicate: Value) -> Value:
        return self.builder.op(Op.XOR, predicate, 1)


Handler = Callable[[PtxOperation], Sequence[Value]]
