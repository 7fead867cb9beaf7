"""A kernel's entry: its parameters become variables that the launch fills."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from warpsafe.errors import InputError
from warpsafe.frontends.llvm import Definition, Linker, Module, UnsupportedError
from warpsafe.frontends.llvm.module import attachment
from warpsafe.frontends.llvm.shapes import first_dtype
from warpsafe.frontends.llvm.syntax import Operand, plain_name
from warpsafe.frontends.llvm.types import LlvmType, Scalar, Struct, scalars
from warpsafe.frontends.opencl.builtins import SPACES, Builtins
from warpsafe.ir import (
    Access,
    Address,
    Builder,
    Constant,
    Dim3,
    Function,
    Kernel,
    Language,
    Member,
    Space,
    Type,
    Value,
    Variable,
)

if TYPE_CHECKING:
    from warpsafe.frontends.textures import TextureSetting

IMAGE = Struct.of([Scalar(Type.I64)] * 3)  # the addresses of its texels and of its extent, and its setting's number
HANDLES: dict[str, LlvmType] = {"spirv.Image": IMAGE, "spirv.Sampler": Scalar(Type.I32)}
# clang writes a kernel as a stub that calls a function of this prefix.
BODY_PREFIX = "__clang_ocl_kern_imp_"
# Among a source's values:
PRINTS = "#prints"
LAST_GROUP = "#last_group"  # its sides, with 0 where it is whole


def read_kernel(module: Module, name: str, stub: Definition, fixed: Mapping[str, str]) -> Kernel:
    """`fixed` is what the launch settles before the kernel is compiled."""
    debug = module.debug
    body = module.definitions.get(re.sub('^@"?', rf"\g<0>{BODY_PREFIX}", stub.symbol), stub)
    position = debug.position(attachment(stub.header, "dbg"))
    if position is None:
        raise InputError(f"the kernel `{name}` has the attribute `nodebug`, which hides its lines")
    start = Builder(Function(name), position)
    kernel = Kernel(name, Language.OPENCL, position, start.function, [])
    kernel.group_size, kernel.subgroup_size = required_sizes(module, stub)
    about = partial(described, module, stub)
    types = module.debug_types(stub)
    values: list[Value] = []
    image_settings: dict[Variable, TextureSetting] = {}
    try:
        rows = zip(module.parameters(stub), about("name"), about("base_type"), types, strict=False)
        for parameter, parameter_name, spelling, type in rows:
            _refuse_handle(spelling, about("type_qual")[len(kernel.arguments)])
            own_name = parameter_name or f"unnamed{len(kernel.arguments)}"
            if parameter.type is IMAGE:
                variable, setting = _image(kernel, own_name, fixed)
                image_settings[variable] = setting
            else:
                variable = _argument(module, parameter, own_name, type)
            variable.position = position
            variable.is_restricted = parameter.is_restricted
            kernel.arguments.append(variable)
            values += _passed(start, parameter, variable, image_settings)
    except UnsupportedError as error:
        raise InputError(f"{position}: {error} is not modelled") from None

    kernel.parameters = list(kernel.arguments)
    uneven = printer = None
    if LAST_GROUP in fixed:
        from warpsafe.frontends.opencl.uneven import UnevenGroups

        uneven = UnevenGroups(fixed[LAST_GROUP])
    if PRINTS in fixed:
        from warpsafe.frontends.opencl.printing import Printer

        printer = Printer()
    builtins = Builtins(list(dict.fromkeys(image_settings.values())), uneven, printer)
    linker = Linker(module, builtins, start)
    linker.link(body, values)
    builtins.finish(kernel, [*kernel.arguments, *linker.variables.values()])
    for variable, qualifier in zip(list(kernel.arguments), about("access_qual"), strict=True):
        if variable.extent:
            if not image_settings[variable].format:
                variable.members = (replace(variable.members[0], dtype=builtins.image_dtype(qualifier)),)
            kernel.arguments.append(variable.extent)
    if uneven:
        uneven.finish(kernel, linker.instructions())
    if printer and printer.is_used:
        kernel.arguments.append(printer.buffer)
    return kernel


def described(module: Module, stub: Definition, kind: str) -> list[str]:
    """One fact of each parameter."""
    return [plain_name(item) for item in module.debug.items(attachment(stub.header, f"kernel_arg_{kind}"))]


def required_sizes(module: Module, stub: Definition) -> tuple[Dim3 | None, int | None]:
    """Of a workgroup and of a subgroup."""
    group, subgroup = (
        [int(item.split()[1]) for item in module.debug.items(attachment(stub.header, kind))]
        for kind in ("reqd_work_group_size", "intel_reqd_sub_group_size")
    )
    group_size = (group[0], group[1], group[2]) if group else None
    return group_size, subgroup[0] if subgroup else None


def _refuse_handle(spelling: str, qualifiers: str) -> None:
    if "pipe" in qualifiers.split():
        raise UnsupportedError("a pipe")
    if spelling in ("queue_t", "clk_event_t"):
        raise UnsupportedError(f"device enqueue (`{spelling}`)")


def _image(kernel: Kernel, name: str, fixed: Mapping[str, str]) -> tuple[Variable, "TextureSetting"]:
    """The kernel's next argument."""
    from warpsafe.frontends.opencl import images
    from warpsafe.frontends.textures import TextureSetting, TextureSettings

    settings = TextureSettings(fixed)
    format = settings.format_of(name, f"#{len(kernel.arguments)}")
    kernel.specialized |= settings.used
    return images.argument(name, format), TextureSetting(format)


def _argument(module: Module, parameter: Operand, name: str, type: str) -> Variable:
    if isinstance(parameter.type, Scalar) and parameter.type.address_space:
        element = module.debug.pointee(type)
        assert element
        member = Member(
            name, first_dtype(element), stride=element.size or 1, is_typed=module.debug.points_to_one_type(type)
        )
        return Variable(name, SPACES[parameter.type.address_space], None, (member,), is_argument=True)
    size = (parameter.pointee or parameter.type).size
    if parameter.type is HANDLES["spirv.Sampler"]:
        from warpsafe.frontends.opencl.images import DEFAULT_SAMPLER

        member = Member(name, "uint32", size=size)
        return Variable(name, Space.CONSTANT, size, (member,), is_argument=True, initial=DEFAULT_SAMPLER)
    member = Member(name, first_dtype(module.debug.shape(type)), size=size)
    return Variable(name, Space.CONSTANT, size, (member,), is_argument=True)


def _passed(
    builder: Builder, parameter: Operand, variable: Variable, settings: Mapping[Variable, "TextureSetting"]
) -> Sequence[Value]:
    if variable.extent:
        number = list(dict.fromkeys(settings.values())).index(settings[variable])
        return [Address(variable), Address(variable.extent), Constant(Type.I64, number)]
    if isinstance(parameter.type, Scalar) and parameter.type.address_space is not None:
        return [Address(variable)]
    unused_is_dropped = Access(incidental=True)
    return [builder.load(type, Address(variable, at), unused_is_dropped) for at, type in scalars(parameter.type)]
