"""Reads the compute and fragment shaders of a SPIR-V binary.

Every vector, matrix and aggregate is split into scalars. Variables stay in memory and calls stay calls, for the passes
to promote and inline. Something that is not modelled is refused where it is used, so declaring it does no harm.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from warpsafe.errors import InputError
from warpsafe.frontends.source import Source
from warpsafe.frontends.spirv import binary, fragments, instructions, naga, references
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import ModuleSymbols
from warpsafe.frontends.spirv.cooperative import UNCHECKED_SHAPE
from warpsafe.frontends.spirv.declarations import Declarations
from warpsafe.frontends.spirv.enums import ExecutionMode
from warpsafe.frontends.spirv.functions import Functions
from warpsafe.frontends.spirv.listing import NO_LINES
from warpsafe.frontends.spirv.module import COMPUTE, FRAGMENT, EntryPoint, Module, Origin
from warpsafe.frontends.spirv.pipeline import apply_pipeline
from warpsafe.frontends.spirv.problems import SIGNS_OF_DAMAGE, OpenSizeError, RefusedError, explain, require
from warpsafe.frontends.spirv.promises import VULKAN
from warpsafe.frontends.spirv.shapes import Cooperative
from warpsafe.frontends.spirv.sources import embedded_texts
from warpsafe.frontends.spirv.specialization import Specialization
from warpsafe.frontends.spirv.subgroups import MOST_LANES
from warpsafe.frontends.spirv.variables import Variables
from warpsafe.ir import Dim3, Kernel, Op, Position
from warpsafe.ir.quads import QUAD_LANES
from warpsafe.ir.validate import MalformedError, validate

STAGES = {
    0: "a vertex shader",
    **dict.fromkeys((1, 2), "a tessellation shader"),
    3: "a geometry shader",
    6: "an OpenCL kernel, whose source warpsafe can check",
    **dict.fromkeys((5267, 5364), "a task shader"),
    **dict.fromkeys((5268, 5365), "a mesh shader"),
    **dict.fromkeys(range(5313, 5319), "a ray-tracing shader"),
}


def read(source: Source) -> list[Kernel]:
    if source.content[:4] not in binary.BYTE_ORDERS:
        raise InputError(f"{source.name}: this is no SPIR-V binary: it does not start with SPIR-V's magic number")
    with _explained(source):
        code = binary.decode(source.content)
        promises = VULKAN
        if binary.generator(source.content) == naga.GENERATOR:
            code = naga.without_loop_bounds(code)
            promises = naga.PROMISES
        nameless = f"<source of {source.name.strip('<>')}>"
        source.inputs.embedded |= {file or nameless: text for file, text in embedded_texts(code).items()}

    def locate(position: Position) -> Position:
        return position._replace(file=nameless) if position.file == source.name else position

    origin = Origin(locate, promises=replace(promises, fills_rows=binary.version(source.content) >= (1, 6)))
    return [apply_pipeline(kernel, source.values) for kernel in read_instructions(source, code, origin)]


def read_compiled(source: Source, content: bytes, origin: Origin) -> list[Kernel]:
    """Reads `content`, which was compiled from `source`."""
    with _explained(source):
        return read_instructions(source, binary.decode(content), origin)


def read_instructions(source: Source, code: Iterable[Instruction], origin: Origin) -> list[Kernel]:
    return read_module(source, module_of(source, code, origin))


def module_of(source: Source, code: Iterable[Instruction], origin: Origin) -> Module:
    """`code` is numbered from 1."""
    with _explained(source):
        return Module(source.name, code, origin)


def read_module(source: Source, module: Module) -> list[Kernel]:
    with _explained(source):
        return [_read_kernel(module, entry, source) for entry in _choose_entries(module, source)]


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        raise InputError(f"{source.name}: {error}") from None
    except MalformedError as error:
        raise InputError(f"{source.name}: the SPIR-V is damaged: an operand has the wrong type") from error
    except SIGNS_OF_DAMAGE as error:
        raise InputError(f"{source.name}: the SPIR-V is damaged: {explain(error)}") from error


def _choose_entries(module: Module, source: Source) -> list[EntryPoint]:
    if not module.entry_points:
        raise RefusedError("the SPIR-V has no entry point")
    entries = [entry for entry in module.entry_points if source.kernel in (None, entry.name)]
    if not entries:
        names = ", ".join(entry.name for entry in module.entry_points)
        raise RefusedError(f"there is no kernel `{source.kernel}`; the entry points are: {names}")
    modelled = [entry for entry in entries if entry.model in (COMPUTE, FRAGMENT)]
    if not modelled:
        stage = STAGES.get(entries[0].model, "of another stage")
        raise RefusedError(f"only compute and fragment shaders are modelled, and `{entries[0].name}` is {stage}")
    return modelled


def _read_kernel(module: Module, entry: EntryPoint, source: Source) -> Kernel:
    symbols = ModuleSymbols(module, entry)
    specialization = Specialization(module, entry.function, source)
    declarations = Declarations(symbols, specialization)
    variables = Variables(symbols, source)
    try:
        _declare(symbols, declarations, variables)
    except OpenSizeError:
        return _read_kernel(module, entry, replace(source, group_size=specialization.usual_size()))
    if not source.has_real_addresses:
        references.give_buffers(symbols, variables.arguments)
    functions = Functions(symbols, variables)
    function = functions.read_entry(entry.function)
    validate(function)
    promises = module.origin.promises
    group_size = None if specialization.is_size_open else _group_size(declarations, entry)
    notes = [] if module.has_lines else [NO_LINES]
    notes += (UNCHECKED_SHAPE.format(at, shape) for shape, at in symbols.product_shapes.items())
    return Kernel(
        entry.name,
        promises.language,
        module.position(module.functions[entry.function][0]),
        function,
        variables.arguments,
        group_size,
        maximal_reconvergence=ExecutionMode.MAXIMALLY_RECONVERGES in module.modes[entry.function],
        subgroup_bounds=_subgroup_bounds(symbols, group_size),
        has_full_subgroups=symbols.has_cooperative_matrices,
        fills_rows=promises.fills_rows,
        has_square_quads=_has_square_quads(symbols, group_size),
        robust_reads=promises.robust_reads,
        robust_writes=promises.robust_writes,
        specialized=specialization.names | variables.settings.used,
        notes=tuple(notes),
        cooperative_matrix=symbols.first_cooperation,
        is_fragment_shader=entry.is_fragment_shader,
        interlock=fragments.interlock_of(module, entry.function) if functions.contain(Op.ENTER_INTERLOCK) else None,
    )


def _declare(symbols: ModuleSymbols, declarations: Declarations, variables: Variables) -> None:
    for instruction in symbols.module.declarations:
        if instruction.name.isdigit():
            raise instructions.refusal(instruction)
        try:
            if instruction.name == "Variable":
                variables.declare_global(instruction)
            else:
                declarations.declare(instruction)
        except RefusedError as error:
            symbols.refused[instruction.result] = error
        except SIGNS_OF_DAMAGE as error:
            raise instruction.damaged(error) from error
    variables.settle_names()


def _subgroup_bounds(symbols: ModuleSymbols, group_size: Dim3 | None) -> tuple[int, int]:
    """With cooperative matrices, Vulkan wants a subgroup size that divides the workgroup's width."""
    if not symbols.has_cooperative_matrices:
        return _least_subgroup_size(symbols), MOST_LANES
    most = MOST_LANES
    if group_size:
        width = group_size[0]
        most = min(width & -width, MOST_LANES)  # the largest power of two that divides it
    return Cooperative.LEAST_LANES, max(most, Cooperative.LEAST_LANES)


def _least_subgroup_size(symbols: ModuleSymbols) -> int:
    """A shader that never asks about its subgroup also runs on a device that has none."""
    if symbols.uses_quads:
        return QUAD_LANES
    return symbols.module.origin.promises.least_subgroup_size if symbols.uses_subgroups else 1


def _has_square_quads(symbols: ModuleSymbols, group_size: Dim3 | None) -> bool:
    if symbols.module.origin.promises.has_square_quads:
        return symbols.uses_quads and bool(group_size and group_size[0] % 2 == group_size[1] % 2 == 0)
    return ExecutionMode.DERIVATIVE_GROUP_QUADS in symbols.module.modes[symbols.entry.function]


def _group_size(declarations: Declarations, entry: EntryPoint) -> Dim3:
    if entry.is_fragment_shader:
        return 1, 1, 1
    literal = declarations.module.modes[entry.function].get(ExecutionMode.LOCAL_SIZE, ())
    size = [declarations.body.number(id) for id in declarations.specialization.size_ids] or literal
    require(len(size) == 3, f"`{entry.name}` has no workgroup size")
    x, y, z = size
    if 0 in size:
        raise RefusedError(f"the workgroup size of `{entry.name}` is {x}x{y}x{z}")
    return x, y, z
