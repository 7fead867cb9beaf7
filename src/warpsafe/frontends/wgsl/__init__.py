"""WGSL: no compiler for it comes in a wheel, so this is one. It writes instructions for the SPIR-V reader."""

from collections.abc import Sequence

from warpsafe.errors import InputError
from warpsafe.frontends import spirv
from warpsafe.frontends.source import Source
from warpsafe.frontends.spirv.module import Origin
from warpsafe.frontends.spirv.promises import WEBGPU
from warpsafe.frontends.wgsl import syntax
from warpsafe.frontends.wgsl.entry import compile_entry, fixed_subgroup_size
from warpsafe.frontends.wgsl.parser import parse
from warpsafe.frontends.wgsl.problems import WgslError, require
from warpsafe.frontends.wgsl.program import Program
from warpsafe.ir import Kernel

MAX_ENTRIES = 256


def read(source: Source) -> list[Kernel]:
    try:
        module = parse(source.name, source.text)
        declarations = _by_name(module)
        return [_read_kernel(source, module, declarations, entry) for entry in _choose_entries(source, module)]
    except WgslError as error:
        raise InputError(f"{error.position or source.name}: {error}") from None


def _by_name(module: Sequence[syntax.Node]) -> dict[str, syntax.Declaration]:
    declarations: dict[str, syntax.Declaration] = {}
    for node in module:
        if isinstance(node, syntax.Declaration) and declarations.setdefault(node.name, node) is not node:
            raise WgslError(f"`{node.name}` is declared twice", node.position)
    return declarations


def _choose_entries(source: Source, module: Sequence[syntax.Node]) -> list[syntax.Function]:
    functions = [node for node in module if isinstance(node, syntax.Function)]
    entries = [node for node in functions if any(each.name in ("compute", "fragment") for each in node.attributes)]
    if not entries:
        raise WgslError("there is no compute or fragment shader; mark one with `@compute @workgroup_size(64)`")
    if chosen := [entry for entry in entries if source.kernel in (None, entry.name)]:
        require(len(chosen) <= MAX_ENTRIES, f"there are over {MAX_ENTRIES} entry points; name one with --kernel")
        return chosen
    names = ", ".join(entry.name for entry in entries)
    raise WgslError(f"there is no kernel `{source.kernel}`; the entry points are: {names}")


def _read_kernel(
    source: Source, module: Sequence[syntax.Node], declarations: dict[str, syntax.Declaration], entry: syntax.Function
) -> Kernel:
    program = Program(source, declarations, entry)
    for node in module:
        if isinstance(node, syntax.Assertion):
            with program.evaluator(node.position) as evaluator:
                evaluator.check(node)
    subgroup_size = fixed_subgroup_size(program)
    compile_entry(program, [node for node in module if isinstance(node, syntax.Structure)])
    variables = [node for node in module if isinstance(node, syntax.Variable)]
    origin = Origin(declarations={node.name: node.position for node in variables}, promises=WEBGPU)
    (kernel,) = spirv.read_instructions(source, program.assembler.finish(), origin)
    kernel.subgroup_size = subgroup_size
    kernel.specialized |= frozenset(node.name for node in variables if node.keyword == "override")
    return kernel
