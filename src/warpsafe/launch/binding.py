"""A request with its groups -> a launch. Nothing is guessed: what is left out is zeros, or the source's default."""

from collections.abc import Mapping
from math import prod
from numbers import Integral

import numpy as np

from warpsafe.errors import InputError
from warpsafe.ir import Dim3, Kernel, Space, Variable
from warpsafe.launch.allocator import Allocator
from warpsafe.launch.members import element_size, givable, suggestion, wholes
from warpsafe.launch.memory import Bytes
from warpsafe.launch.model import Argument, ArgumentForm, Launch, Request
from warpsafe.launch.overlaps import overlapping
from warpsafe.launch.pointers import read_pointers
from warpsafe.launch.sizes import checked_sizes, commas, launch_sizes, padded, require_room, trimmed
from warpsafe.launch.tensor_maps import with_tensor_maps
from warpsafe.launch.values import Given, read_argument

MOST_BYTES_UNASKED = 1 << 24  # an open-ended buffer starts no larger
MOST_IN_CLUSTER = 16
EXTENT = ArgumentForm(np.dtype("uint32"), (3,))


def bind(kernel: Kernel, request: Request) -> Launch:
    groups, group_size, dimensions = launch_sizes(kernel, request)
    global_size = padded(count * size for count, size in zip(groups, group_size, strict=True))
    given = read_arguments(kernel, request.args)
    if not (request.shared_bytes is None or (isinstance(request.shared_bytes, Integral) and request.shared_bytes >= 0)):
        raise InputError(f"--shared-bytes is a whole number from 0 up, not {request.shared_bytes!r}")
    sizes: dict[Variable, int] = {}
    open_ended = set()
    for variable in kernel.arguments:
        if any(member.name in given and given[member.name].is_elsewhere for member in variable.members):
            continue
        if variable.extent:
            frame = padded(groups[:2]) if kernel.is_fragment_shader else global_size
            sizes[variable] = _image_size(variable, variable.extent, given, frame)
        elif (size := _stated_size(variable, given, request.shared_bytes)) is not None:
            sizes[variable] = size
        else:
            lanes = group_size if variable.space is Space.SHARED else global_size
            sizes[variable] = _starting_size(variable, prod(lanes))
            open_ended.add(variable)
    listed = {name: each.size for name, each in given.items() if each.form.is_listed}
    require_room({_last_name(variable): size for variable, size in sizes.items()} | listed)
    contents = {variable.key: _contents(variable, size, given) for variable, size in sizes.items()}
    for name, size in listed.items():
        contents[name] = np.zeros(size, np.uint8)
        given[name].write(name, contents[name])
    arrays = {name: each.values for name, each in given.items() if each.is_borrowed and each.values is not None}
    allocator = Allocator(kernel, given, request.memory)
    allocator.place(contents, overlapping(kernel, arrays))
    allocator.link()
    return Launch(
        groups,
        group_size,
        dimensions,
        allocator.memory,
        allocator.bindings,
        request.global_offset,
        open_ended=frozenset(allocator.bindings[variable.key].allocation for variable in open_ended),
        forms={name: argument.form for name, argument in given.items()},
        specialized={name: str(value) for name, value in request.args.items() if name in kernel.specialized},
        shared_bytes=request.shared_bytes,
        cluster_size=_cluster_size(kernel, given, groups),
    )


def cluster_size(kernel: Kernel, given: Mapping[str, Given]) -> Dim3:
    if not (variable := kernel.cluster):
        return 1, 1, 1
    sides = given[variable.name].values if variable.name in given else np.frombuffer(variable.initial or b"", np.uint32)
    return padded(checked_sizes("a cluster's size", sides))


def _cluster_size(kernel: Kernel, given: Mapping[str, Given], groups: Dim3) -> Dim3:
    sides = cluster_size(kernel, given)
    if prod(sides) > MOST_IN_CLUSTER:
        raise InputError(
            f"a cluster of {commas(trimmed(sides))} has over {MOST_IN_CLUSTER} blocks, which no GPU allows"
        )
    if any(count % side for count, side in zip(groups, sides, strict=True)):
        raise InputError(
            f"`{kernel.name}` runs in clusters of {commas(trimmed(sides))} blocks, "
            f"so --groups must be a multiple of that, and not {commas(trimmed(groups))}"
        )
    return sides


def read_arguments(kernel: Kernel, args: Mapping[str, Argument]) -> dict[str, Given]:
    known = givable(kernel)
    extents = {variable.extent for variable in kernel.arguments}
    given = {}
    for name, argument in with_tensor_maps(kernel, args).items():
        if name in kernel.specialized:
            continue
        if name not in known:
            hint = suggestion(str(name), [*known, *sorted(kernel.specialized)])
            raise InputError(f"`{kernel.name}` has no argument `{name}`; {hint}")
        variable, member = known[name]
        try:
            if variable is kernel.cluster:
                given[name] = read_argument(variable, member, _three_sides(argument))
            elif variable in extents:
                given[name] = read_argument(variable, member, _three_sides(argument))
                checked_sizes("an image's size", given[name].values)
            else:
                pointers = read_pointers(variable, member, argument)
                given |= pointers or {name: read_argument(variable, member, argument)}
        except InputError as error:
            raise InputError(f"argument `{name}`: {error}") from None
    return given


def _three_sides(argument: Argument) -> Argument:
    sides = argument.split(",") if isinstance(argument, str) else np.array(argument, dtype=object).ravel().tolist()
    return [*sides, *[1] * (3 - len(sides))] if sides else sides


def _image_size(image: Variable, extent: Variable, given: dict[str, Given], global_size: Dim3) -> int:
    """Also gives the image's extent, if nobody did."""
    texels, extent_name = image.members[0], extent.members[0].name
    is_default = extent_name not in given
    sides = given.setdefault(extent_name, Given(EXTENT, np.array(global_size, EXTENT.dtype))).values
    width_height_depth = checked_sizes(extent_name, sides)
    needed = image.levels.texels(width_height_depth) * element_size(texels)
    size = given[texels.name].size if texels.name in given else needed
    if size < needed:
        origin = f"; that is the launch's size, and --arg {extent_name}=W,H gives another" if is_default else ""
        levels = f" in {image.levels.number} levels" if image.levels.number > 1 else ""
        raise InputError(
            f"argument `{texels.name}`: {size:,} bytes are too few for an image of "
            f"{commas(trimmed(width_height_depth))} texels{levels}, which needs {needed:,}{origin}"
        )
    return size


def _stated_size(variable: Variable, given: Mapping[str, Given], shared_bytes: int | None) -> int | None:
    if variable.size is not None:
        return variable.size
    # Blocks that share a binding are one variable, with several open ends.
    ends = [each.offset + given[each.name].size for each in variable.members if not each.size and each.name in given]
    if ends:
        return max(*ends, _fixed_size(variable))
    return shared_bytes if variable.space is Space.SHARED else None


def _fixed_size(variable: Variable) -> int:
    return max(member.offset + (member.size or 0) for member in variable.members)


def _starting_size(variable: Variable, lanes: int) -> int:
    """One element for each lane."""
    last = max(variable.members, key=lambda member: member.offset)
    stride = element_size(last)
    return max(_fixed_size(variable), last.offset + stride * max(1, min(lanes, MOST_BYTES_UNASKED // stride)))


def _last_name(variable: Variable) -> str:
    return variable.members[-1].name if variable.members else variable.name


def _contents(variable: Variable, size: int, given: Mapping[str, Given]) -> Bytes:
    data = np.zeros(size, np.uint8)
    initial = (variable.initial or b"")[:size]
    data[: len(initial)] = np.frombuffer(initial, np.uint8)
    for member in (*wholes(variable), *variable.members):
        if member.name in given:
            end = size if member.size is None else member.offset + member.size
            data[member.offset : min(end, len(initial))] = 0
            given[member.name].write(member.name, data[member.offset : end])
    return data
