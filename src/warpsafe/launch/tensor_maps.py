"""A tensor map is given in parts, such as `map.data` and `map.box`. They become a list of words, led by an address."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np

from warpsafe.errors import InputError
from warpsafe.ir import Kernel, Member
from warpsafe.ir.tensor_maps import ELEMENT_TYPES, MAP_BYTES, TensorMap
from warpsafe.launch.members import givable, members
from warpsafe.launch.model import Argument
from warpsafe.launch.pointers import LISTED
from warpsafe.launch.sizes import commas
from warpsafe.launch.values import TYPES, is_file, read_argument

PARTS = ("data", "size", "box", "strides", "steps", "type", "swizzle", "nan")
NEEDED = PARTS[:3]
EXAMPLE = "--arg '{0}.data=half[4096]:random' --arg {0}.size=64,64 --arg {0}.box=64,16"


def part_names(kernel: Kernel) -> list[str]:
    return [f"{name}.{part}" for name in kernel.tensor_maps for part in PARTS]


def with_tensor_maps(kernel: Kernel, args: Mapping[str, Argument]) -> dict[str, Argument]:
    """No launch can do without one, since its box says how many bytes a barrier must expect."""
    known = givable(kernel)
    args = dict(args)
    for name in kernel.tensor_maps:
        if name in args or (name in known and known[name][0].name in args):
            continue
        parts = {part: args.pop(f"{name}.{part}") for part in PARTS if f"{name}.{part}" in args}
        if not parts.keys() >= set(NEEDED):
            raise InputError(
                f"`{kernel.name}` needs the tensor map `{name}`, which cannot be guessed; give it as in "
                f"{EXAMPLE.format(name)}, or use `warpsafe run`"
            )
        try:
            args[name] = _words(kernel, parts, args)
        except InputError as error:
            raise InputError(f"the tensor map `{name}`: {error}") from None
    return args


def described(name: str, data: str, words: bytes) -> Iterator[tuple[str, str]]:
    """The arguments that give it."""
    tensor = TensorMap.unpacked(words[:MAP_BYTES])
    numbers = {"size": tensor.size, "box": tensor.box, "strides": tensor.strides, "type": [tensor.type]}
    if max(tensor.steps, default=1) > 1:
        numbers["steps"] = tensor.steps
    if tensor.swizzle:
        numbers["swizzle"] = [tensor.swizzle]
    if tensor.fills_nan:
        numbers["nan"] = [tensor.fills_nan]
    yield f"{name}.data", data
    yield from ((f"{name}.{part}", commas(each)) for part, each in numbers.items() if each)


def _words(kernel: Kernel, parts: Mapping[str, Argument], args: Mapping[str, Argument]) -> list[Any]:
    data = parts["data"]
    if is_file(data):
        data = read_argument(LISTED, Member("data", "uint8", stride=1), data).values
    size, box = _numbers(parts, "size"), _numbers(parts, "box")
    type = _numbers(parts, "type")[0] if "type" in parts else _type_of(kernel, data, args)
    element = ELEMENT_TYPES[type].size if 0 <= type < len(ELEMENT_TYPES) else 0
    strides = _numbers(parts, "strides") or tuple(element * each for each in accumulate(size[:-1], mul))
    steps = _numbers(parts, "steps") or (1,) * len(size)
    swizzle, fills_nan = (sum(_numbers(parts, each)) for each in ("swizzle", "nan"))
    tensor = TensorMap(0, type, size, strides, box, steps, swizzle, fills_nan)
    if problem := next(tensor.problems(), ""):
        raise InputError(problem)
    return [data, *np.frombuffer(tensor.packed(), np.uint64)[1:].tolist()]


def _numbers(parts: Mapping[str, Argument], part: str) -> tuple[int, ...]:
    if part not in parts:
        return ()
    given = parts[part]
    try:
        words = given.split(",") if isinstance(given, str) else np.ravel(np.array(given, dtype=object)).tolist()
        return tuple(int(str(word), 0) for word in words or [""])
    except ValueError:
        raise InputError(f"its {part} takes whole numbers, not `{given}`") from None


def _type_of(kernel: Kernel, data: Argument, args: Mapping[str, Argument]) -> int:
    """That of its data's elements, or else the unsigned one of their size."""
    if isinstance(data, str) and (target := data.strip()).startswith("&"):
        target = target[1:].partition("[")[0]
        data = args.get(target, np.zeros(1, members(kernel)[target][1].dtype) if target in members(kernel) else None)
    if isinstance(data, np.ndarray):
        dtype = data.dtype
    elif is_file(data) or (isinstance(data, str) and "[" in data):
        dtype = read_argument(LISTED, Member("data", "uint8", stride=1), data).form.dtype
    else:
        raise InputError(
            "its data is a buffer, such as `half[4096]`, or the address of another argument, such as `&out`"
        )
    dtypes = [each.dtype for each in ELEMENT_TYPES]
    name = dtype.name if dtype.name in dtypes else f"uint{8 * dtype.itemsize}"
    if name not in dtypes:
        raise InputError(f"its data holds {dtype}, and may hold {', '.join(TYPES)}")
    return dtypes.index(name)
