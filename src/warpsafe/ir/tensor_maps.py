"""A tensor map as warpsafe lays it out. NVIDIA's `CUtensorMap` is opaque, so only its size and meaning are alike."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

MAP_BYTES = 128
MOST_AXES = 5
MOST_SIDE, MOST_STEP = 256, 8  # of a box
SWIZZLES = (0, 32, 64, 128)  # in bytes, in the order of `CUtensorMapSwizzle`
ALIGNED = 16  # bytes: the data, its strides, and a box's rows
LAYOUT = struct.Struct("<Q4Q5I5I5I3I16x")


class Field(IntEnum):
    """Offsets in the map."""

    DATA = 0
    STRIDES = 8
    SIZE = 40
    BOX = 60
    STEPS = 80
    TYPE = 100
    SWIZZLE = 104
    FILLS_NAN = 108
    IS_UNFENCED = 112  # a kernel has written the map, and no `fence.proxy.tensormap` has acquired it since


class ElementType(NamedTuple):
    name: str  # PTX's
    dtype: str  # NumPy's

    @property
    def size(self) -> int:
        return int("".join(filter(str.isdigit, self.dtype))) // 8


# In the order of `CUtensorMapDataType`.
ELEMENT_TYPES = (
    *(ElementType(f"u{bits}", f"uint{bits}") for bits in (8, 16, 32)),
    *(ElementType("s32", "int32"), ElementType("u64", "uint64"), ElementType("s64", "int64")),
    *(ElementType(f"f{bits}", f"float{bits}") for bits in (16, 32, 64)),
    *(ElementType("bf16", "bfloat16"), ElementType("f32", "float32")),
    *[ElementType("tf32", "float32")] * 2,
)


class TensorMap(NamedTuple):
    """What `cuTensorMapEncodeTiled` is told. The first axis is the innermost."""

    data: int  # its address
    type: int  # its place in ELEMENT_TYPES
    size: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes, of each axis but the first
    box: tuple[int, ...]
    steps: tuple[int, ...]  # in elements
    swizzle: int = 0  # in bytes
    fills_nan: int = 0  # or else zeros, outside the tensor

    @staticmethod
    def unpacked(data: bytes) -> "TensorMap":
        address, *rest = LAYOUT.unpack(data)
        strides, size, box, steps = (tuple(rest[max(at, 0) : at + MOST_AXES]) for at in (-1, 4, 9, 14))
        rank = sum(map(bool, box))
        return TensorMap(address, rest[19], size[:rank], strides[: rank - 1], box[:rank], steps[:rank], *rest[20:])

    def packed(self) -> bytes:
        unused = [0] * (MOST_AXES - len(self.size))
        axes = (number for each in (self.strides, self.size, self.box, self.steps) for number in (*each, *unused))
        return LAYOUT.pack(self.data, *axes, self.type, self.swizzle, self.fills_nan)

    def problems(self) -> Iterator[str]:
        """Why the driver would refuse it. Only the first is sure to make sense."""
        rank = len(self.size)
        if not 1 <= rank <= MOST_AXES:
            yield f"it has {rank} axes, and may have 1 to {MOST_AXES}"
        if not len(self.box) == len(self.steps) == len(self.strides) + 1 == rank:
            yield f"its size has {rank} axes, so its box and steps need {rank} numbers each, and its strides {rank - 1}"
        for name, numbers, most in (
            ("size", self.size, 2**32 - 1),
            ("box", self.box, MOST_SIDE),
            ("steps", self.steps, MOST_STEP),
        ):
            if not all(1 <= each <= most for each in numbers):
                yield f"each number of its {name} must be from 1 to {most:,}"
        if any(each % ALIGNED or not 0 <= each < 2**40 for each in self.strides):
            yield f"its strides must be multiples of {ALIGNED} bytes, below 2^40"
        if self.data % ALIGNED:
            yield f"the address of its data must be a multiple of {ALIGNED}"
        if not 0 <= self.type < len(ELEMENT_TYPES):
            yield "its type is not one of Hopper's"
            return
        element = ELEMENT_TYPES[self.type]
        if (row := self.box[0] * element.size) % ALIGNED:
            yield f"a row of its box has {row} bytes, which is no multiple of {ALIGNED}"
        if self.swizzle not in SWIZZLES:
            yield "its swizzle must be 0, 32, 64 or 128 bytes"
        if 0 < self.swizzle < row:
            yield f"a row of its box has {row} bytes, which is more than its swizzle"
        if self.fills_nan and not (self.fills_nan == 1 and "float" in element.dtype):
            yield "only a tensor of floats can be filled with NaNs"
