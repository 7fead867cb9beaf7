"""Reads one `.entry`, with all that it can reach."""

import re
from collections.abc import Mapping
from dataclasses import replace
from math import prod

from warpsafe.errors import InputError
from warpsafe.frontends.cuda.ptx.machine import GRID_MEMORY, TILE_MEMORY, PtxMachine
from warpsafe.frontends.llvm import UnsupportedError
from warpsafe.frontends.ptx.addressing import Addressing
from warpsafe.frontends.ptx.arguments import KernelArguments
from warpsafe.frontends.ptx.body import Body, KernelContext, first_position
from warpsafe.frontends.ptx.names import parameter_types
from warpsafe.frontends.ptx.pointers import Usage, settle_addresses
from warpsafe.frontends.ptx.syntax import Declaration, Module, Routine
from warpsafe.frontends.ptx.variables import Variables
from warpsafe.ir import (
    Address,
    Block,
    Builder,
    Dim3,
    Function,
    Instruction,
    Kernel,
    Language,
    Member,
    Op,
    Scope,
    Space,
    Type,
    Variable,
)

MAX_PARAMETER_BYTES = 32 << 10


def read_kernel(module: Module, entry: Routine, name: str) -> Kernel:
    position = first_position(module, entry)
    function = Function(name)
    start = Builder(function, position)
    machine = PtxMachine(start)
    builder = Builder(function, position)
    machine.has_descriptors = module.has_descriptors
    context = KernelContext(module, builder, machine, Variables(module, machine, position))
    first = builder.block
    parameters = _parameters(module, entry)
    machine.cluster.fixed = _sides(entry, "reqnctapercluster")
    for variable in parameters:
        variable.position = position
    Body(context, entry).lower({declaration.symbol: variable for variable, declaration in parameters.items()})
    builder.leave()
    start.jump(first)

    _mark_stores_as_parts(function)
    settle_addresses(function)
    hints = _types(module, entry, parameters)
    marked = (
        Address(variable)
        for variable, each in parameters.items()
        if (each.is_pointer or hints[variable].startswith("*")) and not each.is_array and each.size == Type.I64.size
    )
    arguments = KernelArguments(Usage(function, context.pointers, marked), has_tensor_maps=machine.uses_tensor_maps)
    for variable, declaration in parameters.items():
        arguments.add_parameter(variable, declaration, hints[variable])
    arguments.add_variables(context.variables.declared)
    arguments.supply_pointers(function)
    if machine.asks_shared_size and not machine.dynamic_shared.members:
        machine.dynamic_shared.name = "shared"
        machine.dynamic_shared.members = (Member("shared", "uint8", stride=1),)
        arguments.variables.append(machine.dynamic_shared)

    cluster = machine.cluster.variable()
    if cluster and cluster.is_argument:
        arguments.variables.append(cluster)

    addressing = Addressing(function)
    is_cooperative = context.has_grid_barrier or any(
        each.access.atomic for each in addressing.accesses_through(GRID_MEMORY)
    )
    _separate_tile_barriers(function, machine, [*context.tile_barriers, *addressing.accesses_through(TILE_MEMORY)])
    machine.finish([*arguments.variables, *context.variables.declared])
    addressing.rewrite(machine)

    bound = _sides(entry, "maxntid")
    most_lanes = prod(bound) if bound else None
    return Kernel(
        name,
        Language.CUDA,
        position,
        function,
        arguments.variables,
        group_size=_sides(entry, "reqntid"),
        parameters=arguments.parameters,
        likely_lanes=most_lanes,
        most_lanes=most_lanes,
        has_full_subgroups=True,
        is_cooperative=is_cooperative or entry.symbol in module.cooperative,
        cluster=cluster,
        tensor_maps=arguments.tensor_maps,
        prints=context.prints,
        has_speculative_loads=True,
        dialect=module.dialects.get(entry.symbol, ""),
    )


def _parameters(module: Module, entry: Routine) -> dict[Variable, Declaration]:
    declarations = module.signature(entry.parameters, entry.line)
    try:
        if not all(0 < each.size <= MAX_PARAMETER_BYTES and each.space == "param" for each in declarations):
            raise UnsupportedError(f"a kernel's parameter that is no `.param` of 1 to {MAX_PARAMETER_BYTES:,} bytes")
    except UnsupportedError as error:
        raise InputError(f"{module.position(entry.line)}: {error} is not modelled") from None
    return {
        Variable(_parameter_name(module, entry, each.symbol), Space.CONSTANT, each.size, is_argument=True): each
        for each in declarations
    }


def _parameter_name(module: Module, entry: Routine, symbol: str) -> str:
    """Compilers call the parameters of `f` `f_param_0` and so on."""
    is_numbered = symbol.startswith(f"{entry.symbol}_param_")
    return module.names.get(symbol) or (symbol.removeprefix(f"{entry.symbol}_") if is_numbered else symbol)


def _types(module: Module, entry: Routine, parameters: Mapping[Variable, Declaration]) -> dict[Variable, str]:
    mangled = parameter_types(entry.symbol)
    mangled = mangled if len(mangled) == len(parameters) else [""] * len(parameters)
    return {
        variable: module.types.get(declaration.symbol, type)
        for (variable, declaration), type in zip(parameters.items(), mangled, strict=True)
    }


def _sides(entry: Routine, directive: str) -> Dim3 | None:
    found = re.search(rf"\.{directive}\s+([1-9][0-9]{{0,8}}(?:\s*,\s*[1-9][0-9]{{0,8}})*)", entry.directives)
    if not found:
        return None
    x, y, z = (*map(int, found[1].split(",")), 1, 1)[:3]
    return x, y, z


def _mark_stores_as_parts(function: Function) -> None:
    """Any store may be part of a struct's copy, which takes the padding along though it has no value."""
    for store in function.instructions():
        if store.op is Op.STORE and not store.access.atomic:
            store.detail = replace(store.access, incidental=True)


def _separate_tile_barriers(function: Function, machine: PtxMachine, accesses: list[Instruction]) -> None:
    """In the scratch memory of cooperative groups, only the barriers have atomics of a block's scope."""
    atomics = {each for each in accesses if each.access.atomic and each.access.scope is Scope.WORKGROUP}
    if not atomics:
        return
    builder = Builder(Function(function.name), function.blocks[0].end.position)
    for block in function.blocks:
        builder.block = Block()
        for instruction in block.instructions:
            if instruction in atomics:
                builder.position = instruction.position
                instruction.args = (machine.tile_barrier(builder, instruction.args[0]), *instruction.args[1:])
            builder.block.instructions.append(instruction)
        block.instructions = builder.block.instructions
