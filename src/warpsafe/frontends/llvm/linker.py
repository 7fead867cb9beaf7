"""Gathers what one kernel can reach: its functions, its variables and their contents."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from warpsafe.errors import InputError
from warpsafe.frontends.llvm.arithmetic import UNDEFINED, compute
from warpsafe.frontends.llvm.builtin import LanguageBuiltins, demangle
from warpsafe.frontends.llvm.function import FunctionLowering
from warpsafe.frontends.llvm.indirect import IndirectCalls
from warpsafe.frontends.llvm.module import Definition, Global, Module, attachment
from warpsafe.frontends.llvm.recursion import unroll_recursion
from warpsafe.frontends.llvm.shapes import Shape, first_dtype, innermost_stride
from warpsafe.frontends.llvm.syntax import BLANKS, Operand, Statement, UnsupportedError, plain_name
from warpsafe.frontends.llvm.types import LlvmType, part, scalar_types, scalars
from warpsafe.ir import (
    Access,
    Address,
    Builder,
    Constant,
    Function,
    Instruction,
    Member,
    Position,
    Register,
    Space,
    Type,
    Value,
    Variable,
)

MAX_INITIALIZED_BYTES = 1 << 30
VOLATILE = Access(volatile=True)

Supplier = Callable[[str, Global, Position], Variable | None]


class Linker:
    """`start` writes at the top of the kernel, before its body. `supply` may give a variable for a symbol, and
    `volatile` is what that word makes of an access. `qualified` has the address spaces that stand for such a word.
    """

    def __init__(
        self,
        module: Module,
        builtins: LanguageBuiltins,
        start: Builder,
        supply: Supplier = lambda *_: None,
        volatile: Access = VOLATILE,
        qualified: Mapping[int, Access] | None = None,
    ) -> None:
        self.module = module
        self.builtins = builtins
        self.variables: dict[str, Variable] = {}
        self.types: dict[str, LlvmType] = {}  # of the variables
        self.shapes: dict[str, Shape] = {}
        self.entrances: dict[Function, tuple[Position, str]] = {}  # see FunctionLowering._users_call
        self.indirect = IndirectCalls(module)
        self.volatile = volatile
        self.qualified = qualified or {}
        self._supply = supply
        self._start = start
        self._functions: dict[Definition, Function] = {}
        self._pending: list[Definition] = []
        self._tables: list[tuple[Variable, Operand]] = []

    def link(self, body: Definition, arguments: Sequence[Value]) -> None:
        """Ends the kernel's function with `body`, and lowers all that this calls."""
        builder = Builder(self._start.function, self._start.position)
        first = builder.block
        FunctionLowering(self, body, builder).lower(arguments)
        while self._lower_pending():
            pass
        self.indirect.finish(self._functions)
        self._start.jump(first)

    def instructions(self) -> Iterator[Instruction]:
        for function in (self._start.function, *self._functions.values()):
            yield from function.instructions()

    def _lower_pending(self) -> bool:
        """Whether that brought more functions within reach."""
        while self._pending:
            definition = self._pending.pop()
            function = self._functions[definition]
            position = self.module.debug.position(attachment(definition.header, "dbg")) or self._start.position
            FunctionLowering(self, definition, Builder(function, position)).lower(function.parameters)
            unroll_recursion(function)
        while self._tables:
            self._fill_table(*self._tables.pop())
        for definition, used_at in self.indirect.candidates():
            function = self.function(definition)
            self.entrances.setdefault(function, (used_at, function.name))
        return bool(self._pending)

    def function(self, definition: Definition) -> Function:
        if definition not in self._functions:
            types = self.module.parameter_scalars(definition)
            name = self.module.debug.name(attachment(definition.header, "dbg")) or plain_name(definition.symbol)
            self._functions[definition] = Function(name, [Register(type) for type in types])
            self._pending.append(definition)
        return self._functions[definition]

    def constant(self, builder: Builder, operand: Operand) -> Sequence[Value]:
        match operand.value:
            case Constant() as number:
                return [number]
            case "undef" | "poison":
                return [UNDEFINED[type] for type in scalar_types(operand.type)]
            case "zeroinitializer" | "null":
                return [Constant(type, 0) for type in scalar_types(operand.type)]
            case str(symbol) if self.module.is_function(symbol):
                return [self.indirect.address(symbol)]
            case str(symbol):
                return [Address(self.variables.get(symbol) or self._variable(symbol, builder.position))]
            case bytes(text):
                return [Constant(Type.I8, byte) for byte in text]
            case Statement() as expression:
                return compute(builder, expression, [self.constant(builder, inner) for inner in expression.operands])
            case parts:
                return [value for inner in parts for value in self.constant(builder, inner)]

    def name_variable(self, variable: Variable, declaration: str | None) -> Shape | None:
        """Gives a variable the name, position and member of its declaration in the source, if it has one."""
        debug = self.module.debug
        if not debug.name(declaration):
            return None
        shape = debug.shape(debug.node(declaration).get("type"))
        variable.name = debug.name(declaration)
        if (position := debug.position(declaration)) and position.line:
            variable.position = position
        variable.members = (Member(variable.name, first_dtype(shape), 0, variable.size, innermost_stride(shape)),)
        return shape

    def _variable(self, symbol: str, used_at: Position) -> Variable:
        found = self.module.variable(symbol)
        if found is None:
            raise UnsupportedError("an alias")
        self.types[symbol] = found.type
        self.variables[symbol] = self._supply(symbol, found, used_at) or self.define(symbol, found, used_at)
        return self.variables[symbol]

    def define(self, symbol: str, found: Global, used_at: Position) -> Variable:
        if found.initializer is None:
            name, _ = demangle(plain_name(symbol))
            raise InputError(f"{used_at}: `{name}` is declared, but this file does not define it")
        space = Space.CONSTANT if found.is_constant else self.builtins.spaces[found.address_space]
        variable = Variable(plain_name(symbol), space, found.type.size)
        variable.align = found.align if space is Space.SHARED else 0
        declaration = self.module.debug.node(found.debug).get("var")
        if shape := self.name_variable(variable, declaration) or self.module.debug.shape_of(found.type):
            self.shapes[symbol] = shape
        if variable.space is not Space.SHARED:
            self._initialize(symbol, variable, found.initializer)
        return variable

    def _initialize(self, symbol: str, variable: Variable, initializer: Operand) -> None:
        initials = self.module.initials
        variable.initial = initials.get(symbol)
        if variable.initial is not None:
            return
        if initializer.type.size + self.module.initial_bytes > MAX_INITIALIZED_BYTES:
            limit = f"{MAX_INITIALIZED_BYTES >> 30} GiB"
            raise UnsupportedError(f"`{variable.name}`, with which the file's variables take over {limit},")
        content = bytearray(initializer.type.size)
        is_shared = True
        for offset, operand in _pieces(initializer, 0):
            value = operand.value
            if isinstance(value, str) and value not in BLANKS and self.module.is_function(value):
                value, is_shared = self.indirect.address(value), False  # each kernel numbers the functions anew
            if isinstance(value, Constant):
                content[offset : offset + operand.type.size] = value.bits.to_bytes(operand.type.size, "little")
            elif isinstance(value, bytes):
                content[offset : offset + operand.type.size] = value
            elif value not in list(BLANKS):
                # Addresses are not known before the launch, so each lane writes a copy of its own.
                if variable.space is not Space.CONSTANT:
                    raise UnsupportedError(f"`{variable.name}`, a writable variable that starts with an address in it,")
                variable.space = Space.PRIVATE
                self._tables.append((variable, initializer))
                return
        variable.initial = bytes(content)
        if is_shared:
            initials[symbol] = variable.initial
            self.module.initial_bytes += len(content)

    def _fill_table(self, variable: Variable, initializer: Operand) -> None:
        try:
            values = self.constant(self._start, initializer)
        except UnsupportedError as error:
            raise InputError(f"{variable.position or self._start.position}: {error} is not modelled") from None
        for (offset, _), value in zip(scalars(initializer.type), values, strict=True):
            self._start.store(Address(variable, offset), value)


def _pieces(operand: Operand, offset: int) -> Iterator[tuple[int, Operand]]:
    if not isinstance(operand.value, list):
        yield offset, operand
        return
    for index, inner in enumerate(operand.value):
        yield from _pieces(inner, offset + part(operand.type, index)[0])
