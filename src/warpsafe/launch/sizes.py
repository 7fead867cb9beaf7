"""Checks the sizes of a launch: its groups, their lanes and its buffers."""

from collections.abc import Iterable, Mapping
from math import prod
from numbers import Integral
from typing import Any

from warpsafe.errors import InputError
from warpsafe.ir import Dim3, Kernel
from warpsafe.launch.model import MAX_BUFFER_BYTES, MAX_GROUP_SIZE, MAX_LAYERS, MAX_WORK_ITEMS, Request
from warpsafe.processes.memory import machine_memory

BYTES_PER_BUFFER_BYTE = 8  # what the checker needs for copies and shadow memory


def launch_sizes(kernel: Kernel, request: Request) -> tuple[Dim3, Dim3, int]:
    """The groups, the group size and the number of dimensions."""
    groups = checked_sizes("--groups", request.groups)
    if kernel.is_fragment_shader:
        if len(groups) > 2:
            raise InputError("for a fragment shader, --groups is the frame's width and height; --layers is the third")
        groups = (*padded(groups)[:2], given_layers(request) or 1)
    group_size = given_group_size(kernel, request)
    if group_size is None:
        raise InputError(f"the source does not fix the group size of `{kernel.name}`; give one with --group-size")
    work_items = prod(groups) * prod(group_size)
    if work_items > MAX_WORK_ITEMS:
        raise InputError(
            f"{prod(groups):,} groups of {prod(group_size):,} are {work_items:,} work-items; "
            f"the limit is {MAX_WORK_ITEMS:,}"
        )
    return padded(groups), padded(group_size), max(len(groups), len(group_size))


def given_layers(request: Request) -> int | None:
    layers = request.layers
    if layers is not None and not (isinstance(layers, Integral) and 1 <= layers <= MAX_LAYERS):
        raise InputError(f"--layers is a whole number from 1 to {MAX_LAYERS:,}, not {layers!r}")
    return layers and int(layers)


def given_group_size(kernel: Kernel, request: Request) -> tuple[int, ...] | None:
    """What the user or the source says, which must agree."""
    if kernel.is_fragment_shader and request.group_size is not None:
        raise InputError("a fragment shader has no --group-size; give its frame with --groups, and --layers")
    if request.group_size is not None:
        size = checked_sizes("--group-size", request.group_size)
        if kernel.group_size not in (None, padded(size)):
            raise InputError(
                f"{kernel.position}: the source fixes the group size of `{kernel.name}` at "
                f"{commas(trimmed(kernel.group_size or ()))}, but --group-size is {commas(size)}"
            )
    elif kernel.group_size is not None:
        size = checked_sizes(f"{kernel.position}: the group size", trimmed(kernel.group_size))
    else:
        return None
    if prod(size) > MAX_GROUP_SIZE:
        raise InputError(
            f"a group size of {commas(size)} is {prod(size):,} work-items; the limit is {MAX_GROUP_SIZE:,}"
        )
    return size


def checked_sizes(what: str, sizes: object) -> tuple[int, ...]:
    numbers: list[Any] = list(sizes) if isinstance(sizes, Iterable) and not isinstance(sizes, str | bytes) else [sizes]
    if not 1 <= len(numbers) <= 3:
        raise InputError(f"{what} takes one to three numbers, not {len(numbers)}")
    for number in numbers:
        if isinstance(number, bool) or not isinstance(number, Integral):
            raise InputError(f"{what} takes whole numbers, not {number!r}")
        if int(number) < 1:
            raise InputError(f"{what} must be at least 1 in each dimension, not {number}")
    return tuple(map(int, numbers))


def require_room(sizes: Mapping[str, int]) -> None:
    """Refuses buffers of these sizes in bytes, unless they can be checked on this machine."""
    total = sum(sizes.values())
    memory = machine_memory()
    limit = min(MAX_BUFFER_BYTES, memory // BYTES_PER_BUFFER_BYTE)
    if total <= limit:
        return
    largest = max(sizes, key=sizes.__getitem__)
    machine = f", and this machine has {_mebibytes(memory)}" if limit < MAX_BUFFER_BYTES else ""
    raise InputError(
        f"the buffers are too large: {_mebibytes(total)} in all, of which `{largest}` is {_mebibytes(sizes[largest])}. "
        f"The limit is {_mebibytes(limit)}: checking needs about {BYTES_PER_BUFFER_BYTE} times as much memory{machine}"
    )


def padded(sizes: Iterable[int]) -> Dim3:
    x, y, z, *_ = *sizes, 1, 1, 1
    return x, y, z


def trimmed(sizes: tuple[int, ...]) -> tuple[int, ...]:
    return trimmed(sizes[:-1]) if len(sizes) > 1 and sizes[-1] == 1 else sizes


def commas(values: Iterable[object]) -> str:
    return ",".join(map(str, values))


def _mebibytes(size: int) -> str:
    return f"{-(-size >> 20):,} MiB"
