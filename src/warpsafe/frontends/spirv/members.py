"""The parts of a block that a launch gives by name."""

from functools import lru_cache

from warpsafe.frontends.spirv.shapes import Array, Scalar, Shape, Struct
from warpsafe.ir import Member


def members_of(block: Struct, block_name: str, *, qualified: bool = False) -> list[Member]:
    members = []
    for index, (field, offset) in enumerate(zip(block.fields, block.offsets, strict=True)):
        if field.name:
            name = f"{block_name}.{field.name}" if qualified else field.name
        else:
            name = block_name if len(block.fields) == 1 else f"{block_name}_{index}"
        size = None if field.shape.is_open_ended else field.shape.size
        stride = innermost_stride(field.shape)
        is_typed = len(_dtypes(field.shape)) == 1
        members.append(Member(name, field.shape.first.dtype, offset, size, stride, is_typed))
    return members


@lru_cache(maxsize=1024)  # a struct may hold another twice, at each of many levels
def _dtypes(shape: Shape) -> frozenset[str]:
    if isinstance(shape, Struct):
        return frozenset(dtype for field in shape.fields for dtype in _dtypes(field.shape))
    if isinstance(shape, Array):
        return _dtypes(shape.element)
    return frozenset([shape.dtype if isinstance(shape, Scalar) else ""])


def innermost_stride(shape: Shape) -> int:
    stride = 0
    while type(shape) is Array:
        stride, shape = shape.stride, shape.element
    return stride
