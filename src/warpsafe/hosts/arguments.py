"""A program's positional arguments -> the kernel's named ones."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from warpsafe.errors import InputError
from warpsafe.ir import Address, Constant, Kernel, Language, Space, Type, Value, Variable
from warpsafe.launch import Argument
from warpsafe.launch.members import is_array
from warpsafe.launch.sizes import require_room

Message = dict[str, Any]
Reader = Callable[[Message], bytes]


class Buffer(NamedTuple):
    arena: int  # only buffers of one arena can overlap
    start: int
    size: int
    offset: int  # of the kernel's pointer, from `start`
    argument: int  # its place among the launch's arguments
    variable: Variable


def bind_arguments(kernel: Kernel, given: Sequence[Message], read: Reader) -> dict[str, Argument]:
    """Changes `kernel` where its pointers are null, point into the middle of a buffer, or share one."""
    parameters = _parameters(kernel)
    if len(parameters) != len(given):
        raise InputError(f"it has {len(parameters)} parameters, but the program passes {len(given)}")
    args: dict[str, Argument] = {}
    buffers, pointers = [], dict[Variable, Value]()
    for index, (variable, argument) in enumerate(zip(parameters, given, strict=True)):
        kind, is_pointer = argument["kind"], variable.size is None
        if kind == "other":
            raise InputError(f"its argument `{variable.name}` is {argument['what']}, which `run` does not capture")
        if kind == "value" and not is_pointer:
            args[variable.name] = _value(variable, bytes.fromhex(argument["data"]))
        elif kind == "local" and variable.space is Space.SHARED:
            args[variable.name] = _array(variable, np.zeros(argument["size"], np.uint8))
        elif kind == "buffer" and is_pointer:
            arena, start, size, offset = (argument[key] for key in ("arena", "start", "size", "offset"))
            buffers.append(Buffer(arena, start, size, offset, index, variable))
        elif kind == "value" and not argument["data"].strip("0"):
            pointers[variable] = Constant(Type.I64, 0)
        else:
            raise InputError(
                f"its parameter `{variable.name}` is {'a' if is_pointer else 'no'} pointer, but gets a {kind}"
            )

    clusters = list(_overlapping(buffers))
    require_room({cluster[0].variable.name: _span(cluster) for cluster in clusters})
    for cluster in clusters:
        first, data = cluster[0], np.zeros(_span(cluster), np.uint8)
        # A constant cannot be written, so the buffer takes the name of a parameter that can.
        home = min(cluster, key=lambda each: (each.variable.space is not Space.GLOBAL, each.offset)).variable
        for each in cluster:
            at = each.start - first.start
            data[at : at + each.size] = np.frombuffer(read({"argument": each.argument}), np.uint8)
            pointers[each.variable] = Address(home, at + each.offset)
        args[home.name] = _array(home, data)

    for variable in kernel.arguments if kernel.language is Language.CUDA else ():
        is_module_variable = variable not in parameters and variable.size
        if is_module_variable and (content := read({"variable": variable.name, "size": variable.size})):
            args[variable.name] = _value(variable, content)
    _redirect(kernel, pointers)
    return args


def _parameters(kernel: Kernel) -> list[Variable]:
    if kernel.language is Language.OPENCL:
        extents = {variable.extent for variable in kernel.arguments}
        return [variable for variable in kernel.arguments if variable not in extents]
    for variable in kernel.arguments:
        if variable.size is None and "." in variable.name:
            raise InputError(f"`{variable.name}` is a pointer inside a struct, which `run` does not follow")
    own = (variable for variable in kernel.arguments if variable.position == kernel.position)
    return [variable for variable in own if variable.space is not Space.SHARED and variable.initial is None]


def _value(variable: Variable, data: bytes) -> Argument:
    """Of a wider value the device takes the first bytes, and so does this."""
    size, member = variable.size or 0, variable.members[0]
    if len(data) < size:
        raise InputError(f"its parameter `{variable.name}` takes {size} bytes, but the program passes {len(data)}")
    if member.name == variable.name and is_array(member):
        return _array(variable, np.frombuffer(data, np.uint8, size))
    is_number = member.name == variable.name and np.dtype(member.dtype).itemsize == size
    value: np.generic = np.frombuffer(data, member.dtype if is_number else [("bytes", np.uint8, (size,))], 1)[0]
    return value


def _array(variable: Variable, data: np.ndarray) -> np.ndarray:
    dtype = np.dtype(variable.members[0].dtype)
    return data if len(data) % dtype.itemsize else data.view(dtype)


def _overlapping(buffers: list[Buffer]) -> Iterator[list[Buffer]]:
    cluster: list[Buffer] = []
    for each in sorted(buffers, key=lambda each: each[:2]):
        if cluster and (each.arena != cluster[0].arena or each.start >= cluster[0].start + _span(cluster)):
            yield cluster
            cluster = []
        cluster.append(each)
    if cluster:
        yield cluster


def _span(cluster: list[Buffer]) -> int:
    return max(each.start + each.size for each in cluster) - cluster[0].start


def _redirect(kernel: Kernel, pointers: dict[Variable, Value]) -> None:
    """Only the entry function names the parameters; it hands their addresses on."""
    for instruction in kernel.function.instructions():
        instruction.args = tuple(
            pointers.get(arg.variable, arg) if isinstance(arg, Address) else arg for arg in instruction.args
        )
    homes = {pointer.variable for pointer in pointers.values() if isinstance(pointer, Address)}
    kernel.arguments[:] = [variable for variable in kernel.arguments if variable in homes or variable not in pointers]
