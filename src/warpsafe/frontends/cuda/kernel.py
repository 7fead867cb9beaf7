"""Reads one `__global__` function, with all that it can reach."""

import re
from dataclasses import replace

from warpsafe.errors import InputError
from warpsafe.frontends.cuda.arguments import KernelArguments
from warpsafe.frontends.cuda.builtins import SPACES, Builtins
from warpsafe.frontends.cuda.ptx.memory import VOLATILE
from warpsafe.frontends.llvm import Definition, Linker, Module, UnsupportedError
from warpsafe.frontends.llvm.builtin import demangle
from warpsafe.frontends.llvm.module import Global, attachment
from warpsafe.frontends.llvm.shapes import Number, Shape, first_dtype, innermost_stride
from warpsafe.frontends.llvm.syntax import plain_name
from warpsafe.ir import Builder, Function, Kernel, Language, Member, Position, Space, Type, Value, Variable

LOCAL_STATIC = "@_ZZ"  # how the name of a function's own variable is mangled
GRID_BARRIER = re.compile(r"sync_grids\w*")  # in cooperative_groups/details/sync.h
BLOCK_SIZE = re.compile(r"(block|cta)_?(size|threads)|(n|num)_?threads|threads(_?per_?block)?", re.IGNORECASE)
SAMPLING = "__warpsafe_sample"  # in warpsafe_textures.h
DEFAULT_SAMPLER = (
    "{}: only the host knows how this texture is sampled, so it gives the nearest texel, clamped, with coordinates in "
    "texels; `warpsafe run` takes the program's own settings"
)
LAUNCH_BOUND = re.compile(r'"nvvm\.maxntid"="(\d+)"')


class KernelReader:
    BUILTINS = Builtins

    def __init__(self, module: Module, name: str, position: Position) -> None:
        self._module = module
        self._start = Builder(Function(name), position)
        self._builtins = self.BUILTINS(self._start)
        self._arguments = KernelArguments(module.debug, self._start)
        self._linker = Linker(module, self._builtins, self._start, self._variable, VOLATILE)

    def read(self, definition: Definition) -> Kernel:
        function, position = self._start.function, self._start.position
        types = self._module.debug_types(definition)
        machine = self._builtins.machine
        if sides := self._module.annotation(definition, "cluster_dims"):
            x, y, z = (*sides, 1, 1)[:3]
            machine.cluster.fixed = x, y, z
        values: list[Value] = []
        try:
            for number, (parameter, type) in enumerate(zip(self._module.parameters(definition), types, strict=True)):
                name = plain_name(str(parameter.value)).removesuffix(".coerce")
                values += self._arguments.parameter(parameter, f"unnamed{number}" if name.isdigit() else name, type)
        except UnsupportedError as error:
            raise InputError(f"{position}: {error} is not modelled") from None
        self._linker.link(definition, values)
        self._arguments.supply_pointers(self._linker.instructions())

        arguments = self._arguments.variables
        cluster = machine.cluster.variable()
        if cluster and cluster.is_argument:
            arguments.append(cluster)
        if machine.asks_shared_size:
            self._dynamic_shared("shared", None)
        if machine.uses_images and not any(variable.extent for variable in arguments):
            self._arguments.image("texture")
        heap = self._builtins.heap
        heap.watch([function, *self._linker.entrances])
        variables = [*arguments, *self._linker.variables.values()]
        if heap:
            variables.append(heap.memory)
        machine.finish(variables)
        is_cooperative = any(GRID_BARRIER.fullmatch(called.name) for called in self._linker.entrances)
        kernel = Kernel(function.name, Language.CUDA, position, function, arguments, is_cooperative=is_cooperative)
        kernel.has_full_subgroups = True
        kernel.cluster = cluster
        kernel.tensor_maps = self._arguments.tensor_maps if machine.uses_tensor_maps else ()
        samplings = (at for called, (at, _) in self._linker.entrances.items() if called.name.startswith(SAMPLING))
        kernel.notes = tuple(DEFAULT_SAMPLER.format(at) for at in sorted(samplings)[:1])
        kernel.parameters = self._arguments.parameters
        bound = LAUNCH_BOUND.search(self._module.attributes(definition))
        most_lanes = int(bound[1]) if bound else None
        return replace(kernel, likely_lanes=self._likely_lanes(definition) or most_lanes, most_lanes=most_lanes)

    def _likely_lanes(self, definition: Definition) -> int | None:
        """From a template parameter such as `blockSize`."""
        debug = self._module.debug
        for parameter in debug.items(debug.node(attachment(definition.header, "dbg")).get("templateParams")):
            value = debug.node(parameter).get("value", "").rpartition(" ")[2]
            if BLOCK_SIZE.fullmatch(debug.name(parameter)) and value.isdigit() and int(value):
                return int(value)
        return None

    def _variable(self, symbol: str, found: Global, used_at: Position) -> Variable | None:
        debug = self._module.debug
        if found.initializer is None and SPACES[found.address_space] is Space.SHARED:
            return self._dynamic_shared(demangle(plain_name(symbol))[0], debug.shape_of(found.type))
        if found.initializer is None:
            return self._builtins.variable(symbol)
        declared = debug.node(debug.node(found.debug).get("var"))
        if debug.name(declared.get("type")).startswith(("texture<", "surface<")) and found.type.size == Type.I64.size:
            return self._arguments.image(debug.name(debug.node(found.debug)["var"])).variable
        variable = self._linker.define(symbol, found, used_at)
        is_settable = found.is_external or (variable.space is Space.GLOBAL and not symbol.startswith(LOCAL_STATIC))
        if is_settable and variable.initial is not None and variable.position:
            return self._arguments.expose(variable, debug.node(debug.node(found.debug)["var"])["type"])
        return variable

    def _dynamic_shared(self, name: str, shape: Shape | None) -> Variable:
        """Every `extern __shared__` array is this one, under the name of the first."""
        variable = self._builtins.machine.dynamic_shared
        if not variable.members:
            shape = shape or Number("uint8", 1)
            variable.name = name
            variable.position = self._start.position
            variable.members = (Member(name, first_dtype(shape), stride=innermost_stride(shape) or shape.size or 1),)
            self._arguments.variables.append(variable)
        return variable
