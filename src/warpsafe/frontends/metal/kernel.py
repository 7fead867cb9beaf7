"""Reads one Metal kernel: its parameters by their attributes, its threadgroup variables and its function constants."""

import re
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace

from warpsafe.errors import InputError
from warpsafe.frontends.cuda.architectures import SYMBOL, reachable
from warpsafe.frontends.cuda.arguments import KernelArguments
from warpsafe.frontends.cuda.kernel import LOCAL_STATIC
from warpsafe.frontends.llvm import Definition, Linker, Module, UnsupportedError
from warpsafe.frontends.llvm.module import Global
from warpsafe.frontends.llvm.syntax import Operand, plain_name
from warpsafe.frontends.llvm.types import scalars
from warpsafe.frontends.metal.builtins import MATRIX_LANES, Builtins
from warpsafe.frontends.metal.tail_calls import make_loops
from warpsafe.frontends.metal.translation import COHERENT_SPACE, WrittenParameter
from warpsafe.ir import (
    Access,
    Address,
    Builder,
    Function,
    Kernel,
    Language,
    Op,
    Position,
    Scope,
    Space,
    Value,
    Variable,
)

INITIALIZER = "@__cxx_global_var_init"
TEXTURE = re.compile(r"texture[123]d<")
QUAD = 4
COHERENT = Access(volatile=True, within=Space.GLOBAL)

Query = Callable[[Builder, int], Value]  # of one axis


def _grid_size(builder: Builder, axis: int) -> Value:
    return builder.op(Op.MUL, builder.query(Op.GROUP_COUNT, axis), builder.query(Op.GROUP_SIZE, axis))


BUILT_IN: dict[str, Query] = {
    "thread_position_in_grid": Builder.global_id,
    "threads_per_grid": _grid_size,
    "thread_position_in_threadgroup": lambda builder, axis: builder.query(Op.LOCAL_ID, axis),
    "threadgroup_position_in_grid": lambda builder, axis: builder.query(Op.GROUP_ID, axis),
    "threads_per_threadgroup": lambda builder, axis: builder.query(Op.GROUP_SIZE, axis),
    "dispatch_threads_per_threadgroup": lambda builder, axis: builder.query(Op.GROUP_SIZE, axis),
    "threadgroups_per_grid": lambda builder, axis: builder.query(Op.GROUP_COUNT, axis),
    "thread_index_in_threadgroup": lambda builder, _: builder.query(Op.LOCAL_INDEX),
    "thread_index_in_simdgroup": lambda builder, _: builder.query(Op.LANE_ID),
    "simdgroup_index_in_threadgroup": lambda builder, _: builder.query(Op.SUBGROUP_ID),
    "simdgroups_per_threadgroup": lambda builder, _: builder.query(Op.SUBGROUP_COUNT),
    "dispatch_simdgroups_per_threadgroup": lambda builder, _: builder.query(Op.SUBGROUP_COUNT),
    "threads_per_simdgroup": lambda builder, _: builder.query(Op.SUBGROUP_SIZE),
    "thread_execution_width": lambda builder, _: builder.query(Op.SUBGROUP_SIZE),
    "thread_index_in_quadgroup": lambda builder, _: builder.op(Op.UREM, builder.query(Op.LOCAL_INDEX), QUAD),
    "quadgroup_index_in_threadgroup": lambda builder, _: builder.op(Op.UDIV, builder.query(Op.LOCAL_INDEX), QUAD),
}
BINDINGS = {"buffer", "texture", "sampler", "threadgroup", "function_constant", "maybe_unused", "raster_order_group"}


class KernelReader:
    def __init__(self, module: Module, name: str, position: Position, function_constants: Set[str]) -> None:
        self._module = module
        self._function_constants = function_constants
        self._start = Builder(Function(name), position)
        self._builtins = Builtins(self._start)
        self._arguments = KernelArguments(module.debug, self._start)
        self._linker = Linker(module, self._builtins, self._start, self._variable, qualified={COHERENT_SPACE: COHERENT})

    def read(self, definition: Definition, written: Sequence[WrittenParameter]) -> Kernel:
        start = self._start
        types = self._module.debug_types(definition)
        values: list[Value] = []
        try:
            for number, row in enumerate(zip(self._module.parameters(definition), types, written, strict=False)):
                name = plain_name(str(row[0].value)).removesuffix(".coerce")
                values += self._parameter(f"unnamed{number}" if name.isdigit() else name, *row)
            if len(written) < len(types):
                raise UnsupportedError("a kernel with a pack of parameters")
        except UnsupportedError as error:
            raise InputError(f"{start.position}: {error} is not modelled") from None
        for initializer in initializers(self._module, definition):
            function = self._linker.function(initializer)
            self._linker.entrances[function] = (start.position, "a constant")
            start.call(function, [], [])
        self._linker.link(definition, values)
        self._builtins.attendance.finish()
        make_loops(start.function)
        if self._builtins.uses_fences:
            self._confine_incoherent_accesses()
        arguments = self._arguments.variables
        self._builtins.machine.finish([*arguments, *self._linker.variables.values()])
        kernel = Kernel(start.function.name, Language.METAL, start.position, start.function, arguments)
        kernel.likely_lanes = kernel.most_lanes = self._builtins.most_threads
        kernel.has_full_subgroups = True
        kernel.subgroup_size = MATRIX_LANES if self._builtins.uses_matrices else None
        return kernel

    def _confine_incoherent_accesses(self) -> None:
        """No fence carries a plain access beyond its threadgroup, unless it is `coherent`."""
        for instruction in self._linker.instructions():
            access = instruction.detail
            if isinstance(access, Access) and not access.atomic and access.within is not COHERENT.within:
                instruction.detail = replace(access, scope=Scope.WORKGROUP)

    def _parameter(self, name: str, parameter: Operand, type: str, written: WrittenParameter) -> Sequence[Value]:
        debug, arguments = self._module.debug, self._arguments
        if attribute := next((each for each in written.attributes if each not in BINDINGS), None):
            if attribute not in BUILT_IN:
                raise UnsupportedError(f"a parameter with `[[{attribute}]]`")
            return self._built_in(name, parameter, BUILT_IN[attribute])
        if parameter.pointee and TEXTURE.match(debug.name(debug.underlying(type))):
            texture = Address(Variable(name, Space.PRIVATE, parameter.pointee.size))
            self._start.store(texture, arguments.image(name))
            return [texture]
        node = debug.node(debug.underlying(type))
        if written.space == "constant" and node.get("tag") == "DW_TAG_reference_type":
            target = node["baseType"]
            variable = Variable(name, Space.CONSTANT, debug.shape(target).size, position=self._start.position)
            return [Address(arguments.expose(variable, target))]
        values = arguments.parameter(parameter, name, type)
        if written.space in ("constant", "threadgroup") and debug.pointee(type):
            arguments.parameters[-1].space = Space.CONSTANT if written.space == "constant" else Space.SHARED
        return values

    def _built_in(self, name: str, parameter: Operand, query: Query) -> Sequence[Value]:
        start = self._start
        if not parameter.pointee:
            return [start.resize(query(start, 0), type) for _, type in scalars(parameter.type)]
        vector = Variable(name, Space.PRIVATE, parameter.pointee.size)
        parts = list(scalars(parameter.pointee))
        for axis, (offset, type) in enumerate(part for part in parts[:3] if part[1] is parts[0][1]):
            start.store(Address(vector, offset), start.resize(query(start, axis), type))
        return [Address(vector)]

    def _variable(self, symbol: str, found: Global, used_at: Position) -> Variable | None:
        debug = self._module.debug
        declared = debug.node(found.debug).get("var")
        if debug.name(declared) in self._function_constants and not symbol.startswith(LOCAL_STATIC):
            variable = Variable(debug.name(declared), Space.CONSTANT, found.type.size, position=self._start.position)
            return self._arguments.expose(variable, debug.node(declared)["type"])
        if found.is_constant or not found.initializer:
            return None
        # What has a first value, and yet can be written, is a constant that an initializer computes in each lane.
        space = Space.SHARED if found.initializer.value == "undef" else Space.PRIVATE
        variable = Variable(plain_name(symbol), space, found.type.size, align=found.align)
        if shape := self._linker.name_variable(variable, declared):
            self._linker.shapes[symbol] = shape
        return variable


def initializers(module: Module, kernel: Definition) -> list[Definition]:
    """Of the constants that it needs and that the compiler could not compute. Each follows those that it needs."""
    every = (each for symbol, each in module.definitions.items() if symbol.startswith(INITIALIZER))
    pending = {symbol: each for each in every for symbol in _initialized(module, each)}

    def needed_by(function: Definition) -> Iterator[Definition]:
        if not pending:
            return
        for symbol in _symbols(module, function):
            if initializer := pending.pop(symbol, None):
                yield from (*needed_by(initializer), initializer)

    return list(dict.fromkeys(needed_by(kernel)))


def _symbols(module: Module, function: Definition) -> Iterator[str]:
    return (symbol for each in reachable(module, [function]) for symbol in SYMBOL.findall(each.body))


def _initialized(module: Module, initializer: Definition) -> list[str]:
    """Of the variables that it names, its own is the last to be declared."""
    debug = module.debug
    lines = {}
    for symbol in SYMBOL.findall(initializer.body):
        if (found := module.variable(symbol)) and not found.is_constant:
            lines[symbol] = int(debug.node(debug.node(found.debug).get("var")).get("line", 0))
    return sorted(lines, key=lines.__getitem__)[-1:]
