"""The variables that one kernel reaches, made when it first names them."""

import re
from collections import Counter

from warpsafe.frontends.cuda.ptx.machine import PtxMachine
from warpsafe.frontends.cuda.ptx.operation import TYPES
from warpsafe.frontends.cuda.ptx.statements import literal
from warpsafe.frontends.llvm import UnsupportedError
from warpsafe.frontends.llvm.indirect import SPACING
from warpsafe.frontends.llvm.linker import MAX_INITIALIZED_BYTES
from warpsafe.frontends.ptx.names import source_name
from warpsafe.frontends.ptx.syntax import Declaration, Module, Routine
from warpsafe.ir import Builder, Constant, Function, Position, Space, Type, Variable

SPACES = {"global": Space.GLOBAL, "const": Space.CONSTANT, "shared": Space.SHARED}
# Strings, tables of virtual functions and of the maths library: no host sets them.
COMPILERS_OWN = re.compile(r"\$|_\$_|__(unnamed|cudart|const|nv_|T[0-9])|_ZT[VIS]|(printf|assert)[A-Z]\w*_[0-9]+$")


def variable_names(module: Module) -> dict[str, str]:
    """By symbol: what arguments and findings call the module's variables. Namesakes keep their symbols."""
    names = {symbol: source_name(symbol).partition("<")[0].rpartition("::")[2] for symbol in module.variables}
    counts = Counter(name for symbol, name in names.items() if module.variables[symbol].space != "shared")
    return {
        symbol: name if counts[name] <= 1 or module.variables[symbol].space == "shared" else symbol
        for symbol, name in names.items()
    }


def variables_of(module: Module) -> dict[str, Variable | UnsupportedError]:
    """By symbol: those in global and constant memory, for a host that keeps them between launches."""
    position = module.position(1)
    variables = Variables(module, PtxMachine(Builder(Function(""), position)), position)
    found: dict[str, Variable | UnsupportedError] = {}
    for symbol, declaration in module.variables.items():
        if declaration.space in ("global", "const"):
            try:
                found[symbol] = variables.of(declaration)
            except UnsupportedError as error:
                found[symbol] = error
    return found


class Variables:
    def __init__(self, module: Module, machine: PtxMachine, position: Position) -> None:
        self.declared: dict[Variable, Declaration] = {}  # without the private ones
        self._module = module
        self._machine = machine
        self._position = position
        self._names = variable_names(module)
        self._made: dict[tuple[str, int], Variable] = {}

    def of(self, declaration: Declaration) -> Variable:
        """A function's shared variable is the same in each call."""
        key = (declaration.symbol, declaration.line)
        if key not in self._made:
            self._made[key] = self._make(declaration)
            self._made[key].checked = declaration.space != "shared" or declaration.symbol not in self._module.scratch
            self.declared.setdefault(self._made[key], declaration)
        return self._made[key]

    def address_of(self, function: Routine) -> Constant:
        """The same in all kernels of the module, so one can store it for another."""
        return Constant(Type.I64, SPACING * function.start)

    def _make(self, declaration: Declaration) -> Variable:
        symbol = declaration.symbol
        name = self._module.names.get(symbol) or self._names.get(symbol) or source_name(symbol)
        if declaration.space == "shared" and declaration.count is None:
            variable = self._machine.dynamic_shared
            if variable not in self.declared:
                variable.name = name
                variable.position = self._position
            return variable
        size = declaration.size
        if declaration.is_extern or declaration.space not in SPACES:
            raise UnsupportedError(f"`{name}`, a variable that this module does not define,")
        if size + sum(each.size or 0 for each in self.declared) > MAX_INITIALIZED_BYTES:
            raise UnsupportedError(f"`{name}`, with which the variables take over {MAX_INITIALIZED_BYTES >> 30} GiB,")
        variable = Variable(name, SPACES[declaration.space], size, position=self._position)
        if variable.space is not Space.SHARED:
            variable.initial = self._contents(name, declaration)
            variable.is_argument = not (declaration.initializer and COMPILERS_OWN.match(declaration.symbol))
        return variable

    def _contents(self, name: str, declaration: Declaration) -> bytes:
        type = TYPES[declaration.type]
        items = declaration.items
        content = bytearray()
        has_short_rows = declaration.initializer.count("{") > 2 and len(items) != declaration.count
        if has_short_rows or len(items) > (declaration.count or 0):
            raise UnsupportedError(f"`{name}`, whose initializer does not have its shape,")
        for item in items:
            function = self._module.routines.get(item)
            value = self.address_of(function) if function else literal(item, type)
            if not value:
                raise UnsupportedError(f"`{name}`, a variable that starts with `{item[:60]}` in it,")
            content += (value.bits & type.register.mask).to_bytes(type.register.size, "little")
        return bytes(content).ljust(declaration.size, b"\0")
