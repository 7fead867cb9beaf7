"""Function pointers. A function's address is a number, and a call through one tests for each that fits."""

from collections.abc import Sequence
from zlib import crc32

from warpsafe.errors import InputError
from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.frontends.llvm.module import Definition, Module
from warpsafe.frontends.llvm.types import scalar_types
from warpsafe.ir import Builder, Constant, Function, Op, Position, Register, Type

Signature = tuple[tuple[Type, ...], tuple[Type, ...]]  # the scalars of the parameters, and of the result
SPACING = 16  # a pointer to a member function keeps a flag in its lowest bit


class IndirectCalls:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._addresses: dict[str, Constant] = {}
        self._dispatchers: dict[Signature, tuple[Function, Position]] = {}
        if module.shares_pointers:
            for symbol in module.pointed_to:
                self.address(symbol)

    def address(self, symbol: str) -> Constant:
        """Where pointers are shared, it is the same in each kernel, and for each architecture."""
        number = crc32(symbol.encode()) if self._module.shares_pointers else len(self._addresses)
        return self._addresses.setdefault(symbol, Constant(Type.I64, SPACING * (number + 1)))

    def dispatcher(self, parameters: Sequence[Type], result: Sequence[Type], used_at: Position) -> Function:
        """What to call instead, with the pointer as one more, first argument."""
        function = Function("a function pointer", [Register(type) for type in (Type.I64, *parameters)])
        return self._dispatchers.setdefault((tuple(parameters), tuple(result)), (function, used_at))[0]

    def candidates(self) -> list[tuple[Definition, Position]]:
        """The functions that may be called through a pointer, each with a place where that happens."""
        return [
            (definition, used_at)
            for signature, (_, used_at) in self._dispatchers.items()
            for definition in self._fitting(signature)
        ]

    def finish(self, functions: dict[Definition, Function]) -> None:
        for signature, (dispatcher, used_at) in self._dispatchers.items():
            fitting = self._fitting(signature)
            if not fitting:
                raise InputError(f"{used_at}: a function pointer that only the host could set is not modelled")
            builder = Builder(dispatcher, LIBRARY)
            (pointer, *args) = dispatcher.parameters
            for definition in fitting:
                taken, rest = builder.new_block(), builder.new_block()
                builder.branch(builder.op(Op.EQ, pointer, self._addresses[definition.symbol]), taken, rest)
                builder.block = taken
                builder.leave(*builder.call(functions[definition], args, signature[1]))
                builder.block = rest
            builder.effect(Op.ASSERT, Constant(Type.BOOL, 0))
            builder.leave()

    def _fitting(self, signature: Signature) -> list[Definition]:
        module = self._module
        return [
            definition
            for definition in filter(None, map(module.definitions.get, self._addresses))
            if (tuple(module.parameter_scalars(definition)), tuple(scalar_types(module.result(definition))))
            == signature
        ]
