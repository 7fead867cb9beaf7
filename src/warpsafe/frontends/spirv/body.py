"""What the lowering of each instruction works with: the module's symbols, and the function being written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import field
from typing import TypeVar

from warpsafe.classes import dataclass
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.module import COMPUTE, EntryPoint, Module
from warpsafe.frontends.spirv.operands import Data, DeclaredResource, Descriptors, Operand, Pointer
from warpsafe.frontends.spirv.problems import DamagedError, RefusedError, not_modelled, require
from warpsafe.frontends.spirv.shapes import BufferReference, Shape
from warpsafe.ir import Address, Builder, Constant, Position, Space, Value, Variable

MAX_SCALAR_OPERATIONS = 2_000_000

Computed = Callable[[Builder], Data]


@dataclass(eq=False)
class ModuleSymbols:
    """The module's declarations, as one entry point sees them."""

    module: Module
    entry: EntryPoint = field(default=EntryPoint("main", COMPUTE, 0))
    shapes: dict[int, Shape] = field(default_factory=dict)
    operands: dict[int, Operand] = field(default_factory=dict)
    computed: dict[int, Computed] = field(default_factory=dict)  # built-ins, worked out where they are used
    deferred: list[Instruction] = field(default_factory=list)  # constants that only the launch decides
    refused: dict[int, RefusedError] = field(default_factory=dict)  # raised at a use, which has a line
    users: defaultdict[Variable, dict[DeclaredResource, bool]] = field(
        default_factory=lambda: defaultdict(dict)
    )  # if written
    referred: dict[Address, Variable] = field(default_factory=dict)  # by where the references to them lie
    uses_subgroups: bool = False
    uses_quads: bool = False
    has_cooperative_matrices: bool = False
    first_cooperation: Position | None = None  # a load, store or product of one
    product_shapes: dict[str, Position] = field(default_factory=dict)  # as MxNxK, each with its first use
    _spent: int = 0

    def shape(self, id: int) -> Shape:
        if id not in self.shapes:
            raise self.refused.get(id) or DamagedError(f"%{id} is no type")
        return self.shapes[id]

    def spend(self, scalars: int) -> None:
        self._spent += scalars
        if self._spent > MAX_SCALAR_OPERATIONS:
            raise RefusedError(f"the shader is too large: it has over {MAX_SCALAR_OPERATIONS} scalar operations")


class Body:
    def __init__(self, symbols: ModuleSymbols, builder: Builder) -> None:
        self.symbols = symbols
        self.builder = builder
        self.promises = symbols.module.origin.promises
        self.operands: dict[int, Operand] = {}

    def operand(self, id: int) -> Operand:
        symbols = self.symbols
        if found := self.operands.get(id) or symbols.operands.get(id):
            return found
        if id in symbols.computed:
            return symbols.computed[id](self.builder)
        raise symbols.refused.get(id) or DamagedError(f"%{id} is used before it is defined")

    def data(self, id: int) -> Data:
        operand = self.operand(id)
        if isinstance(operand, Pointer) and operand.reference:
            return Data(operand.reference, [operand.address])
        if not isinstance(operand, Data):
            raise not_modelled("pointers or images that are chosen, compared or stored")
        return operand

    def scalars(self, id: int) -> Sequence[Value]:
        return self.data(id).scalars

    def scalar(self, id: int) -> Value:
        scalars = self.scalars(id)
        require(len(scalars) == 1, f"%{id} is no scalar")
        return scalars[0]

    def number(self, id: int) -> int:
        """The value of an operand that must be a constant."""
        value = self.scalar(id)
        if not isinstance(value, Constant):
            raise not_modelled("a scope, semantics or cluster size that is not a constant")
        return value.bits

    def followed(self, id: int) -> Operand:
        """The operand, but a buffer reference as a pointer."""
        operand = self.operand(id)
        if not (isinstance(operand, Data) and isinstance(operand.shape, BufferReference)):
            return operand
        return Pointer(operand.shape.target, Space.GLOBAL, operand.scalars[0], reference=operand.shape)

    def pointer(self, id: int) -> Pointer:
        operand = self.followed(id)
        if not isinstance(operand, Pointer):
            raise DamagedError(f"%{id} is no pointer")
        return operand

    def result_shape(self, instruction: Instruction) -> Shape:
        return self.symbols.shape(instruction.type)

    def define(self, instruction: Instruction, result: Result) -> None:
        if result is None:
            return
        if not isinstance(result, Data | Pointer | Descriptors):
            result = Data(self.result_shape(instruction), result)
            require([scalar.type for scalar in result.scalars] == result.shape.types, "its result has another type")
            self.symbols.spend(len(result.scalars))
        self.operands[instruction.result] = result


Result = Operand | Sequence[Value] | None
Handler = Callable[[Body, Instruction], Result]
H = TypeVar("H", bound=Handler)


class Handlers(dict[str, Handler]):
    """How to lower instructions, by their names."""

    def __call__(self, *names: str) -> Callable[[H], H]:
        def register(handler: H) -> H:
            self.update(dict.fromkeys(names, handler))
            return handler

        return register

    def componentwise(self, arity: int, /, **functions: Callable[..., Value]) -> None:
        """Registers functions of a builder and `arity` scalars."""
        for name, function in functions.items():
            self[name] = _componentwise(arity, function)


def components(body: Body, ids: Sequence[int]) -> list[tuple[Value, ...]]:
    """The operands' scalars, side by side. A lone scalar is repeated."""
    vectors = [body.scalars(id) for id in ids]
    width = max(map(len, vectors))
    widened = [[*vector] * width if len(vector) == 1 else vector for vector in vectors]
    return list(zip(*widened, strict=True))


def _componentwise(arity: int, function: Callable[..., Value]) -> Handler:
    def handler(body: Body, instruction: Instruction) -> Result:
        require(len(instruction.operands) == arity, f"it needs {arity} operands")
        return [function(body.builder, *scalars) for scalars in components(body, instruction.operands)]

    return handler
