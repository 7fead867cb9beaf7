"""A program's positional arguments -> the kernel's named ones."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from warpsafe.errors import InputError
from warpsafe.ir import Address, Kernel, Language, Space, Variable
from warpsafe.launch import Argument
from warpsafe.launch.members import is_array
from warpsafe.launch.sizes import require_room
from warpsafe.passes.redirect import redirected

Message = dict[str, Any]
Reader = Callable[[Message], bytes]

NULL = bytes(8).hex()


class Buffer(NamedTuple):
    arena: int  # only buffers of one arena can overlap
    start: int
    size: int
    offset: int  # of the kernel's pointer, from `start`
    argument: int  # its place among the launch's arguments


class Binding:
    """For all launches whose arguments have one layout. In `kernel`, the pointers into one buffer have one variable."""

    def __init__(self, kernel: Kernel, given: Sequence[Message]) -> None:
        self._parameters = parameters = _parameters(kernel)
        if len(parameters) != len(given):
            raise InputError(f"it has {len(parameters)} parameters, but the program passes {len(given)}")
        pointers: dict[Variable, Address | None] = {
            variable: None for variable, argument in zip(parameters, given, strict=True) if _is_null(variable, argument)
        }
        self._clusters: dict[Variable, list[Buffer]] = {}
        for cluster in _overlapping(given):
            # A constant cannot be written, so the buffer takes the name of a parameter that can.
            first = min(cluster, key=lambda each: (parameters[each.argument].space is not Space.GLOBAL, each.offset))
            self._clusters[home := parameters[first.argument]] = cluster
            for each in cluster:
                pointers[parameters[each.argument]] = Address(home, each.start - cluster[0].start + each.offset)
        require_room({home.name: _span(cluster) for home, cluster in self._clusters.items()})
        arguments = [
            variable for variable in kernel.arguments if variable in self._clusters or variable not in pointers
        ]
        self.kernel = redirected(kernel, arguments, pointers, {})

    def values(self, given: Sequence[Message], read: Reader, wanted: Collection[Variable]) -> dict[str, Argument]:
        """By name. It reads from the program only what is `wanted`."""
        passed = dict(zip(self._parameters, given, strict=True))
        args: dict[str, Argument] = {}
        for variable in filter(wanted.__contains__, self.kernel.arguments):
            if cluster := self._clusters.get(variable):
                data = np.zeros(_span(cluster), np.uint8)
                for each in cluster:
                    at = each.start - cluster[0].start
                    data[at : at + each.size] = np.frombuffer(read({"argument": each.argument}), np.uint8)
                args[variable.name] = _array(variable, data)
            elif (argument := passed.get(variable)) and argument["kind"] == "local":
                args[variable.name] = _array(variable, np.zeros(argument["size"], np.uint8))
            elif argument:
                args[variable.name] = _value(variable, bytes.fromhex(argument["data"]))
            elif self.kernel.language is Language.CUDA and variable.size:  # the module's own
                content = read({"variable": variable.name, "size": variable.size})
                args |= {variable.name: _value(variable, content)} if content else {}
        return args


def layout_of(given: Sequence[Message]) -> Hashable:
    """All about a launch's arguments but their values, and where their buffers happen to lie."""
    clusters = [[(x.start - cluster[0].start, *x[2:]) for x in cluster] for cluster in _overlapping(given)]
    kinds = [(each["kind"], each.get("size"), each.get("data") == NULL) for each in given]
    return frozenset(map(tuple, clusters)), tuple(kinds)


def _is_null(variable: Variable, argument: Message) -> bool:
    """Raises if the argument does not fit its parameter."""
    kind, is_pointer = argument["kind"], variable.size is None
    if kind == "other":
        raise InputError(f"its argument `{variable.name}` is {argument['what']}, which `run` does not capture")
    if kind == "value" and is_pointer and not argument["data"].strip("0"):
        return True
    if kind != ("local" if variable.space is Space.SHARED else "buffer" if is_pointer else "value"):
        raise InputError(f"its parameter `{variable.name}` is {'a' if is_pointer else 'no'} pointer, but gets a {kind}")
    return False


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
    return data.view([("byte", np.uint8)] if len(data) % dtype.itemsize else dtype)


def _overlapping(given: Sequence[Message]) -> Iterator[list[Buffer]]:
    buffers = [
        Buffer(each["arena"], each["start"], each["size"], each["offset"], index)
        for index, each in enumerate(given)
        if each["kind"] == "buffer"
    ]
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
